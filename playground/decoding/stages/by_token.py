"""What the stages share that pick some tokens by their ids, and change only those logits."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from playground.decoding.stages.stage import History, Stage

if TYPE_CHECKING:
    from torch import Tensor


class ByToken(Stage):
    @abstractmethod
    def amounts(self, history: History) -> Mapping[int, float]:
        """The tokens that it picks in this text, each with a number."""

    def changed(self, logits: Tensor, amounts: Tensor) -> Tensor:  # each [batch, picked]
        """The new logits of the picked tokens."""
        return logits + amounts

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        from playground.kernels.transfers import padded, upload

        return self.edit(logits, upload(padded([self.amounts(it) for it in histories]), logits.device))

    def edit(self, logits: Tensor, picked: Tensor) -> Tensor:  # picked: [2, batch, width], as `padded` lays it out
        tokens, amounts = picked[0].long(), picked[1].to(logits.dtype)
        old = logits.gather(-1, tokens)
        return logits.scatter(-1, tokens, old.where(amounts.isnan(), self.changed(old, amounts)))
