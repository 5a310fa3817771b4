"""Two models read the same text: how far apart their probabilities are at each token, and where the favourite flips."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from torch import Tensor

from playground.decoding.records.divergence import NEAR_TIE, Divergence, Flip, TwoProbabilities
from playground.errors import PlaygroundError
from playground.protocols import Ids, LanguageModel

LEADERS = 6  # of each model


def divergence(logits: Tensor, other_logits: Tensor, token: int, label: Callable[[int], str]) -> Divergence:
    """Each row is [vocab]. Where one is padded further than the other, those spare logits are left out."""
    shared = min(len(logits), len(other_logits))
    log_p, log_q = (row[:shared].double().log_softmax(-1) for row in (logits, other_logits))
    kl = float((log_p.exp() * (log_p - log_q))[log_p > -math.inf].sum())
    if not math.isfinite(kl):
        raise PlaygroundError(
            "other_model gives no chance at all to a token that the first model allows, so the divergence is "
            "infinite. Swap the two, or choose another model."
        )

    def both(token: int) -> TwoProbabilities:
        return TwoProbabilities(token, label(token), math.exp(log_p[token]), math.exp(log_q[token]))

    favourite, other_favourite = both(int(log_p.argmax())), both(int(log_q.argmax()))  # the lowest id of a tie
    leading = {it for row in (log_p, log_q) for it in row.topk(min(LEADERS, shared)).indices.tolist()}
    leaders = sorted(map(both, leading | {favourite.id, other_favourite.id}), key=lambda it: (-it.p, it.id))
    flip = _flip(favourite, other_favourite)
    # Rounding can take the sum for two equal models a hair under 0.
    return Divergence(max(kl, 0.0), both(token), float(log_q[token]), favourite, other_favourite, flip, leaders)


def _flip(favourite: TwoProbabilities, other_favourite: TwoProbabilities) -> Flip | None:
    if favourite.id == other_favourite.id:
        return None
    close = favourite.p < NEAR_TIE * other_favourite.p and other_favourite.q < NEAR_TIE * favourite.q
    return "near_tie" if close else "change_of_mind"


class ModelPair:
    """The first model, with a second that reads whatever it reads. Each pair of rows waits in `rows` to be taken."""

    def __init__(self, model: LanguageModel, other: LanguageModel) -> None:
        self._model, self._other = model, other
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self.rows = deque[tuple[Tensor, Tensor]]()

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        logits = self._model.logits(sequences, last)
        other_logits = logits if self._other is self._model else self._other.logits(sequences, last)
        self.rows += zip(logits.cpu(), other_logits.cpu(), strict=True)
        return logits
