"""Models with no weights, whose logits are random but depend on the whole input, and tokenizers to go with them."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor


def noise(size: int, *keys: object, spread: float = 2.0, grain: float = 0.0) -> list[float]:
    """With a `grain`, the values are multiples of it, so that many tie."""
    dice = random.Random(repr(keys))
    values = [dice.gauss(0, spread) for _ in range(size)]
    return [round(value / grain) * grain for value in values] if grain else values


class Babbler:
    """A `LanguageModel` that notes what it was asked."""

    def __init__(self, vocab_size: int = 6, seed: int = 0, context_length: int = 1000) -> None:
        self.vocab_size, self.context_length, self.seed = vocab_size, context_length, seed
        self.calls: list[list[list[int]]] = []

    def row(self, ids: Sequence[int]) -> list[float]:
        assert 0 < len(ids) <= self.context_length
        return torch.tensor(noise(self.vocab_size, self.seed, *ids)).tolist()

    def logits(self, sequences: Sequence[Sequence[int]], last: Sequence[int] | None = None) -> Tensor:
        self.calls.append([list(ids) for ids in sequences])
        pairs = zip(sequences, last or [1] * len(sequences), strict=True)
        return torch.tensor([self.row(ids[: len(ids) - back]) for ids, n in pairs for back in reversed(range(n))])


class Letters:
    """A `Tokenizer` of four reserved tokens, then one for each letter."""

    start_id, end_id, mask_id = 0, 1, 2
    reserved_ids = frozenset({0, 1, 2, 3})
    has_chat_template = False
    names = ("<s>", "</s>", "<mask>", "<unused>", *"abcdefgh")
    size = len(names)

    def encode(self, text: str) -> list[int]:
        return [self.names.index(letter) for letter in text]

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(map(self.label, ids))

    def label(self, token: int) -> str:
        return self.names[token]


class Guesser:
    """A `MaskedModel` over `Letters`, with a vocabulary that is padded beyond them."""

    vocab_size, context_length = Letters.size + 2, 1000

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.calls: list[list[int]] = []

    def row(self, ids: Sequence[int], index: int) -> list[float]:
        return torch.tensor(noise(self.vocab_size, self.seed, index, *ids)).tolist()

    def logits(self, ids: Sequence[int]) -> Tensor:
        self.calls.append(list(ids))
        return torch.tensor([self.row(ids, index) for index, token in enumerate(ids) if token == Letters.mask_id])
