"""Each stage's twin, whose knobs are not Python numbers but tensors, with one value for each row."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from playground.decoding.fast.candidates import Candidates
from playground.decoding.stages.constraint import Constrain
from playground.decoding.stages.dry import Dry
from playground.decoding.stages.logit_bias import LogitBias
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.no_repeat_ngram import NoRepeatNgram
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import SLACK, History, Stage
from playground.decoding.stages.temperature import Greedy, Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_n_sigma import TopNSigma
from playground.decoding.stages.top_p import TopP
from playground.decoding.stages.typical_p import TypicalP
from playground.decoding.stages.xtc import Xtc, exclude_top_choices
from playground.kernels import inverse_cdf, top_k_mask_logits
from playground.kernels.rows import blank


@dataclass(frozen=True)
class Cut:
    """A stage that judges by the distribution, and has one knob."""

    knob: Callable[[Any, History], float | None]
    """Its value for a row, or None if the stage does nothing there."""
    apply: Callable[[Candidates, Tensor], Tensor]  # the knobs are float64 [batch, 1]
    filters: bool = True
    width: Callable[[Any], int] | None = None
    """If it keeps only the largest few logits, and their ties: how many. The candidates are narrowed to those."""


@dataclass(frozen=True)
class Edit:
    """A stage that picks tokens by id. It divides their logits by a ratio, and adds scale × amount + offset."""

    amounts: Callable[[Any, History], Mapping[int, float]]
    knobs: Callable[[Any], tuple[float, float, float]] = lambda stage: (1, 1, 0)  # ratio, scale, offset
    filters: bool = False
    """If so, it could remove every token, and is then skipped."""


def edit(logits: Tensor, knobs: Tensor, places: Tensor, amounts: Tensor) -> Tensor:
    """`places` count through all the rows, end to end. Unused entries point at one spare place after the last."""
    edited = torch.cat([logits.flatten(), logits[0, :1]])
    ratio, scale, offset = knobs.float()[(places // logits.shape[1]).clamp(max=len(logits) - 1)].unbind(1)
    seen = edited[places]
    edited[places] = torch.where(seen > 0, seen / ratio, seen * ratio) + (scale * amounts.float() + offset)
    return edited[:-1].view_as(logits)


def _greedy(before: Candidates, unused: Tensor) -> Tensor:
    return Greedy()(before.logits, History([]))


def _top_n_sigma(before: Candidates, n: Any) -> Tensor:
    return TopNSigma(n.float())(before.logits, History([]))


def _top_k(before: Candidates, k: Tensor) -> Tensor:
    return top_k_mask_logits(before.logits, k[:, 0])


def _typical_p(before: Candidates, p: Tensor) -> Tensor:
    logprobs = before.logits.log_softmax(-1)
    probs = logprobs.exp()
    nearness = -(logprobs - (probs * logprobs).nansum(-1, keepdim=True)).abs()
    last = inverse_cdf(probs, p[:, 0] + SLACK, keys=nearness)[0][:, None]
    floor, columns = nearness.gather(-1, last), torch.arange(probs.shape[1], device=probs.device)
    too_late = (nearness < floor) | ((nearness == floor) & (columns > last))
    return before.logits.masked_fill(too_late & (p + SLACK < 1), -math.inf)


def _min_p(before: Candidates, log_ratio: Tensor) -> Tensor:
    return torch.where(before.logits - before.best < log_ratio.float(), -math.inf, before.logits)


def _temperature(before: Candidates, temperature: Tensor) -> Tensor:
    return torch.div(before.logits, temperature.float(), out=blank(before.logits))


def _xtc_threshold(stage: Xtc, history: History) -> float | None:
    return stage.xtc_threshold if stage.fires(history) else None


def _penalties(stage: Penalties) -> tuple[float, float, float]:
    return stage.repetition_penalty, -stage.frequency_penalty, -stage.presence_penalty


UNCHANGED = (Constrain,)
"""Stages with no state that are quick enough as they are. They take the rows whole, one by one, and have no twin."""

TWINS: dict[type[Stage], Cut | Edit] = {  # in the default order
    LogitBias: Edit(lambda stage, _: stage.logit_bias),
    Penalties: Edit(Penalties.seen, _penalties),
    Dry: Edit(Dry.prices, lambda stage: (1, -1, 0)),
    NoRepeatNgram: Edit(NoRepeatNgram.blocks, filters=True),
    Temperature: Cut(lambda stage, _: stage.temperature, _temperature, filters=False),
    Greedy: Cut(lambda stage, _: 0, _greedy, width=lambda stage: 1),
    TopNSigma: Cut(lambda stage, _: stage.top_n_sigma, _top_n_sigma),
    TopK: Cut(lambda stage, _: stage.top_k, _top_k, width=lambda stage: stage.top_k),
    TypicalP: Cut(lambda stage, _: stage.typical_p, _typical_p),
    MinP: Cut(lambda stage, _: math.log(stage.min_p) - SLACK, _min_p),
    TopP: Cut(lambda stage, _: stage.top_p, lambda before, p: before.nucleus(p[:, 0])),
    Xtc: Cut(_xtc_threshold, lambda before, threshold: exclude_top_choices(before.logits, threshold.float())),
}
