"""Runs the twins of one run's stages on a batch of rows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from playground.decoding.fast.candidates import Candidates, candidates_of
from playground.decoding.fast.twins import TWINS, Cut, Edit, edit
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Temperature
from playground.kernels.transfers import upload


def run_chain(stages: Sequence[Stage], logits: Tensor, histories: Sequence[History]) -> list[Candidates]:
    """The model's candidates, and then those after each stage."""
    chain, twins = [candidates_of(logits.detach())], [TWINS.get(type(stage)) for stage in stages]
    for place, (stage, twin) in enumerate(zip(stages, twins, strict=True)):
        before, skipped = chain[-1], None
        if isinstance(stage, Temperature) and (tempered := before.tempered(stage.temperature)):
            chain.append(tempered)
            continue
        if twin is None:
            after = torch.stack([stage(*row) for row in zip(before.logits, histories, strict=True)])
        elif isinstance(twin, Edit):
            after = edited(stage, before.logits, histories)
            if twin.filters:
                skipped = after.amax(-1, keepdim=True).isinf()
                after = torch.where(skipped, before.logits, after)
        else:
            if twin.width and all(isinstance(later, Cut) for later in twins[place:]):  # The others need every id.
                before = before.narrowed(twin.width(stage))
            after = _cut(twin, before, [twin.knob(stage, history) for history in histories])
        chain.append(candidates_of(after, before.ids, skipped))
    return chain


def edited(stage: Stage, logits: Tensor, histories: Sequence[History]) -> Tensor:  # [batch, vocab]
    """Every row after a stage that picks tokens by id, with one copy to the logits' device."""
    twin = TWINS[type(stage)]
    assert isinstance(twin, Edit)
    amounts = [twin.amounts(stage, history) for history in histories]
    places = [row * logits.shape[1] + token for row, tokens in enumerate(amounts) for token in tokens]
    numbers = [*twin.knobs(stage), *places, *(amount for tokens in amounts for amount in tokens.values())]
    given = upload(torch.tensor(numbers, dtype=torch.float64, device="cpu"), logits.device)
    knobs, where, how_much = given.split([3, len(places), len(places)])
    return edit(logits, knobs.expand(len(logits), -1), where.long(), how_much)


def _cut(twin: Cut, before: Candidates, values: Sequence[float | None]) -> Tensor:
    given = torch.tensor([[value or 0, value is not None] for value in values], dtype=torch.float64, device="cpu")
    knobs = upload(given, before.logits.device)
    after = twin.apply(before, knobs[:, :1])
    return torch.where(knobs[:, 1:] > 0, after, before.logits) if None in values else after
