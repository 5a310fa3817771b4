"""Two models' differences on a text, in words."""

from collections.abc import Sequence
from statistics import fmean

from playground.decoding.records.divergence import NEAR_TIE, Divergence
from playground.wording import count, decimal

FLIPS = {"near_tie": "near tie", "change_of_mind": "change of mind", None: ""}
RULE = (
    f"A flip is a near tie if neither model finds its own favourite {NEAR_TIE:g} times as likely as the other's. "
    "Otherwise it is a change of mind."
)


def nats(kl: float) -> str:
    return "under 0.0001" if 0 < kl < 0.0001 else decimal(kl, 4)


def verdict(steps: Sequence[Divergence]) -> str | None:
    if not steps:
        return None
    ties, changes = (sum(it.flip == flip for it in steps) for flip in ("near_tie", "change_of_mind"))
    tokens, mean = count(len(steps), "token"), f"The mean divergence is {nats(fmean(it.kl for it in steps))} nats."
    if not ties + changes:
        return f"Over {tokens}, the favourite never flips. {mean}"
    kinds = f"{count(ties, 'near tie')} and {count(changes, 'change')} of mind"
    return f"The favourite flips at {ties + changes:,} of {tokens}: {kinds}. {mean}"
