"""Scoring: how the model shares its belief among given candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from playground.decoding.context import shared_length
from playground.errors import PlaygroundError
from playground.protocols import Ids, LanguageModel
from playground.records.sampling import ScoreOutput

ROWS_A_CALL = 128


@dataclass(frozen=True)
class ScoreSettings:
    temperature: float
    """0 gives everything to the best."""
    on_tokens: bool


def score(
    model: LanguageModel, questions: Sequence[Sequence[Ids]], names: Sequence[str], settings: ScoreSettings
) -> Iterator[ScoreOutput]:
    """`questions[c][i]` is context c followed by candidate i. Each must begin with a token that all of them share."""
    shared = [shared_length(*texts) for texts in questions]
    on_tokens = settings.on_tokens and settings.temperature > 0
    # Reading the shared part first leaves it in the engine's cache, where every candidate finds it.
    heads = [texts[0][:size] for texts, size in zip(questions, shared, strict=True)]
    for start in range(0, len(heads), ROWS_A_CALL):
        model.logits(heads[start : start + ROWS_A_CALL])
    tails = [(ids, size) for texts, size in zip(questions, shared, strict=True) for ids in texts]
    sums = _summed(model, tails, settings.temperature if on_tokens else 1.0).view(len(questions), len(names), 2)
    for texts, size, (plain, tempered) in zip(questions, shared, sums.transpose(1, 2), strict=True):
        if not plain.isfinite().all():
            raise PlaygroundError("candidates: the model gives one of them no chance at all. Leave it out.")
        if settings.temperature == 0:
            shares = torch.zeros_like(plain).index_fill_(0, plain.argmax(), 1)
        else:
            shares = (tempered if on_tokens else plain / settings.temperature).softmax(0)
        columns = (shares.tolist(), plain.tolist(), [len(ids) - size for ids in texts])
        yield ScoreOutput(*(dict(zip(names, column, strict=True)) for column in columns))


def _summed(model: LanguageModel, tails: Sequence[tuple[Ids, int]], temperature: float) -> torch.Tensor:
    """The log-probability of each `ids[start:]`, plain and at the temperature: [tails, 2]."""
    sums = torch.zeros(len(tails), 2, dtype=torch.float64)
    wanted = [(owner, at) for owner, (ids, start) in enumerate(tails) for at in range(start, len(ids))]
    for first in range(0, len(wanted), ROWS_A_CALL):
        rows = wanted[first : first + ROWS_A_CALL]
        ends = dict(rows)  # each owner's last position in this chunk
        owners = [owner for owner, _ in rows]
        logits = model.logits([tails[owner][0][:end] for owner, end in ends.items()], list(map(owners.count, ends)))
        targets = torch.tensor([[tails[owner][0][at]] for owner, at in rows], device=logits.device)
        plain = logits.log_softmax(-1).gather(-1, targets)
        tempered = plain if temperature == 1 else (logits / temperature).log_softmax(-1).gather(-1, targets)
        sums.index_add_(0, torch.tensor(owners), torch.cat([plain, tempered], -1).cpu().double())
    return sums
