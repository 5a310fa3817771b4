"""Scoring: how the model shares its belief among given candidates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import torch

from playground.decoding.context import shared_length
from playground.decoding.score.records import ScoreOutput
from playground.errors import PlaygroundError
from playground.protocols import Ids, LanguageModel

ROWS_A_CALL = 128


@dataclass(frozen=True)
class Question:
    texts: Sequence[Ids]
    """One context, followed by each candidate. All begin with a token that they share."""
    context_size: int
    """How many tokens at the start of each text belong to the context alone."""
    opening: Ids = ()
    """If none do, the tokens from which the model predicts a text's first one."""


def score(
    model: LanguageModel,
    questions: Sequence[Question],
    names: Sequence[str],
    temperature: float,  # 0 gives everything to the best
    on_tokens: bool,
    report: Callable[[float], None] = lambda share: None,
) -> Iterator[ScoreOutput]:
    """`report` hears what share of the candidates' tokens has been read, if they take more than one call."""
    shared = [shared_length(*question.texts) for question in questions]
    on_tokens = on_tokens and temperature > 0
    # Reading the shared part first leaves it in the engine's cache, where every candidate finds it.
    heads = [question.texts[0][:size] for question, size in zip(questions, shared, strict=True)]
    for start in range(0, len(heads), ROWS_A_CALL):
        model.logits(heads[start : start + ROWS_A_CALL])
    tails = [(ids, size) for question, size in zip(questions, shared, strict=True) for ids in question.texts]
    sums = _summed(model, tails, temperature if on_tokens else 1.0, report).view(len(questions), len(names), 2)
    # Candidates may begin alike. Those tokens do not change the shares, but they are part of each one's own sum.
    common = _summed(model, [(head, it.context_size or len(head)) for it, head in zip(questions, heads, strict=True)])
    for question, size, (plain, tempered), lead in zip(questions, shared, sums.transpose(1, 2), common, strict=True):
        own = plain + lead[0] if question.context_size else _summed_from_the_opening(model, question)
        if not (plain + own).isfinite().all():
            raise PlaygroundError("candidates: the model gives one of them no chance at all. Leave it out.")
        if temperature == 0:
            shares = torch.zeros_like(plain).index_fill_(0, plain.argmax(), 1)
        else:
            shares = (tempered if on_tokens else plain / temperature).softmax(0)
        unshared, whole = ([len(ids) - start for ids in question.texts] for start in (size, question.context_size))
        columns = (shares.tolist(), plain.tolist(), unshared, own.tolist(), whole)
        yield ScoreOutput(*(dict(zip(names, column, strict=True)) for column in columns))


def _summed_from_the_opening(model: LanguageModel, question: Question) -> torch.Tensor:
    return _summed(model, [([*question.opening, *ids], len(question.opening)) for ids in question.texts])[:, 0]


def _summed(
    model: LanguageModel,
    tails: Sequence[tuple[Ids, int]],
    temperature: float = 1.0,
    report: Callable[[float], None] = lambda share: None,
) -> torch.Tensor:
    """The log-probability of each `ids[start:]`, plain and at the temperature: [tails, 2]."""
    sums = torch.zeros(len(tails), 2, dtype=torch.float64)
    wanted = ((owner, at) for owner, (ids, start) in enumerate(tails) for at in range(start, len(ids)))
    total = sum(len(ids) - start for ids, start in tails)
    for done in range(0, total, ROWS_A_CALL):
        if done:
            report(done / total)
        rows = list(islice(wanted, ROWS_A_CALL))
        ends = dict(rows)  # each owner's last position in this chunk
        owners = [owner for owner, _ in rows]
        logits = model.logits([tails[owner][0][:end] for owner, end in ends.items()], list(map(owners.count, ends)))
        targets = torch.tensor([[tails[owner][0][at]] for owner, at in rows], device=logits.device)
        plain = logits.log_softmax(-1).gather(-1, targets)
        tempered = plain if temperature == 1 else (logits / temperature).log_softmax(-1).gather(-1, targets)
        sums.index_add_(0, torch.tensor(owners), torch.cat([plain, tempered], -1).cpu().double())
    return sums
