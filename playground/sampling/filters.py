"""The stages that judge by the distribution alone: temperature, and the filters that cut it down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from playground.sampling.draw import dart
from playground.sampling.kernels import top_k_mask_logits, top_p_renorm_probs
from playground.sampling.rows import above, blank, keep, softmax
from playground.sampling.stage import Effect, Filter, History, Stage
from playground.wording import count, percent

SLACK = 1e-6
"""A token that lies exactly on a cut line must not fall off it through float32 rounding."""


@dataclass(frozen=True)
class Temperature(Stage):
    """Divide the logits: below 1 the likely get likelier, above 1 the odds even out."""

    temperature: float
    name, label = "temperature", "temperature"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        return torch.div(logits, self.temperature, out=blank(logits))

    def reason(self, effect: Effect, history: History) -> str:
        result = "sharpens" if self.temperature < 1 else "flattens"
        return f"every logit is divided by {self.temperature:g}, which {result} the odds"


@dataclass(frozen=True)
class Greedy(Filter):
    """Temperature 0: keep the largest logit, the lowest id of a tie."""

    name, label = "temperature", "temperature 0"

    @property
    def width(self) -> int:
        return 1

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        best = logits.argmax(-1, keepdim=True)
        return torch.full_like(logits, -math.inf).scatter_(-1, best, logits.gather(-1, best))

    def reason(self, effect: Effect, history: History) -> str:
        return f"only the likeliest token stays, which had {percent(effect.best)}"


@dataclass(frozen=True)
class TopNSigma(Filter):
    """Drop logits more than `n` standard deviations below the best (arXiv 2411.07641)."""

    n: float
    name, label = "top_n_sigma", "top-n-sigma"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        gaps = logits - logits.amax(-1, keepdim=True)
        alive = gaps.masked_fill(gaps.isinf(), math.nan)
        sigma = (alive - alive.nanmean(-1, keepdim=True)).square().nanmean(-1, keepdim=True).sqrt()
        return logits.masked_fill(gaps < -self.n * sigma * (1 + SLACK), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        within = f"within {self.n:g} standard deviations of the best logit"
        return f"{count(effect.kept, 'token')} came {within}, the last with {percent(effect.least)}"


@dataclass(frozen=True)
class TopK(Filter):
    """Keep the `k` likeliest tokens, and any that tie with the last."""

    k: int
    name, label = "top_k", "top-k"

    @property
    def width(self) -> int:
        return self.k

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        return top_k_mask_logits(logits, self.k)

    def reason(self, effect: Effect, history: History) -> str:
        ties = f" (and {effect.kept - self.k:,} in a tie)" if effect.kept > self.k else ""
        return f"there is room for the best {self.k:,}{ties}, and the last one in had {percent(effect.least)}"


@dataclass(frozen=True)
class TypicalP(Filter):
    """Keep the tokens whose surprise is nearest the entropy, until their mass passes `p` (arXiv 2202.00666)."""

    p: float
    name, label = "typical_p", "typical-p"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        logprobs = logits.log_softmax(-1)
        probs = logprobs.exp()
        entropy = -(probs * logprobs).nansum(-1, keepdim=True)
        order = (logprobs + entropy).abs().argsort(dim=-1, stable=True)
        in_order = probs.gather(-1, order)
        too_late = in_order.cumsum(-1) - in_order > self.p + SLACK
        return logits.masked_fill(torch.empty_like(too_late).scatter_(-1, order, too_late), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        return (
            f"{percent(effect.mass)} is already held by the {count(effect.kept, 'token')} nearest to average surprise"
        )


@dataclass(frozen=True)
class MinP(Filter):
    """Drop tokens less than `ratio` times as likely as the best one."""

    ratio: float
    name, label = "min_p", "min-p"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        gaps = logits - logits.amax(-1, keepdim=True)
        return logits.masked_fill(gaps < math.log(self.ratio) - SLACK, -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        line = percent(self.ratio * effect.best)
        return f"a token needs {line}, which is {self.ratio:g} × the best one's {percent(effect.best)}"


@dataclass(frozen=True)
class TopP(Filter):
    """Keep the nucleus: the likeliest tokens, up to the one that brings their mass to `p` (arXiv 1904.09751)."""

    p: float
    name, label = "top_p", "top-p"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        nucleus = top_p_renorm_probs(softmax(logits), self.p)
        return keep(logits, above(nucleus, 0))

    def reason(self, effect: Effect, history: History) -> str:
        leaders = (
            "likeliest token already holds" if effect.kept == 1 else f"{effect.kept:,} likeliest tokens already hold"
        )
        return f"the {leaders} {percent(effect.mass)}, and p is {self.p:g}"


@dataclass(frozen=True)
class Xtc(Filter):
    """Exclude top choices: by chance, drop every token that reaches `threshold` but the least likely of them."""

    probability: float
    threshold: float
    name, label = "xtc", "XTC"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        fires = torch.tensor([[self._roll(history) < self.probability] for history in histories], device=logits.device)
        top = (logits.softmax(-1) >= self.threshold * (1 - SLACK)) & logits.isfinite()
        from_the_right = logits.masked_fill(~top, math.inf).flip(-1)  # of a tie, the highest id counts as least likely
        spared = logits.shape[-1] - 1 - from_the_right.argmin(-1, keepdim=True)
        return logits.masked_fill(top.scatter(-1, spared, False) & fires, -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        roll = self._roll(history)
        if roll >= self.probability:
            return f"its die rolled {roll:.3f}, not under {self.probability:g}, so it sat this step out"
        rule = f"of the tokens with {percent(self.threshold)} or more, only the least likely stays"
        return f"its die rolled {roll:.3f}, under {self.probability:g}, so {rule}"

    @staticmethod
    def _roll(history: History) -> float:
        return dart(*history.dice, "xtc")
