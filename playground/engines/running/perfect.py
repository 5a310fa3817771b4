"""A perfect denoiser for a list of texts. It makes no error of its own, so every error is the decoder's.

A word's probability at a mask is its share of the weight, among the texts that agree with every word on show. If none
agrees, those that disagree in the fewest places stand in.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from playground.engines.running.toy import Toy
from playground.protocols import Ids

MASK = "[a mask]"  # It holds a space, so no word can be mistaken for it.


class PerfectModel:
    """A `MaskedModel`. Its logits are float64, so that shares which are equal on paper stay equal."""

    def __init__(self, texts: Sequence[Ids], weights: Iterable[float], mask_id: int, vocab_size: int) -> None:
        self._texts, self._weights = np.array(texts), np.fromiter(weights, np.float64)  # [texts, length] and [texts]
        self._mask_id, self.vocab_size = mask_id, vocab_size
        self.context_length = self._texts.shape[1] + 2  # `frames.cropped` keeps room for a start and an end token

    def logits(self, ids: Ids) -> Tensor:
        shown = np.array(ids)
        disagreements = (self._texts != shown).sum(-1)  # The masks add the same to every text's count.
        nearest = disagreements == disagreements.min()
        words, weights = self._texts[nearest][:, shown == self._mask_id], self._weights[nearest]  # [nearest, masks]
        shares = np.zeros((words.shape[1], self.vocab_size))  # [masks, vocab]
        np.add.at(shares, (np.arange(words.shape[1]), words), weights[:, None] / weights.sum())
        return torch.from_numpy(shares).log()


class TypedTexts(Toy, PerfectModel):
    """The same for texts that were typed, in which each word is a token."""

    mask_id: int = 0
    reserved_ids = frozenset({mask_id})

    def __init__(self, texts: Mapping[str, float], given: Iterable[str] = ()) -> None:
        """Every text has the same number of words. `given` may hold words that none of them has."""
        words = [MASK, *dict.fromkeys(word for text in (*texts, *given) for word in text.split())]
        Toy.__init__(self, words, "texts")
        PerfectModel.__init__(self, list(map(self.encode, texts)), texts.values(), self.mask_id, len(words))
