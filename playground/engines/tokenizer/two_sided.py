"""The tokenizer of an encoder-decoder model, whose source and output begin and end in different ways."""

import itertools

from playground.engines.tokenizer.fast import FastTokenizer, added_around
from playground.engines.tokenizer.plain_text import encoding_of
from playground.protocols import Ids


class TwoSidedTokenizer(FastTokenizer):
    """As a `Tokenizer` it is the decoder's: `opening_ids` are the tokens that the decoder starts from."""

    def __init__(self, plain: FastTokenizer, opening_ids: Ids) -> None:
        vars(self).update(vars(plain))
        self.opening_ids, self.has_chat_template = list(opening_ids), False
        self._before_source, self._after_source = added_around(self._backend)
        self.unseen_space = b" " if self.spelling(self._word[0]).startswith(b" ") and self._word_text == "a" else b""
        """The space that opens the first token of a text, if the tokenizer adds one and decoding drops it."""

    def encode_source(self, text: str, limit: int) -> tuple[list[int], int]:
        """The encoder's input, and how many tokens it lost to fit. The end goes, since the start names the task."""
        ids = encoding_of(self._backend, text).ids
        room = limit - len(self._before_source) - len(self._after_source)
        return [*self._before_source, *ids[:room], *self._after_source], max(len(ids) - room, 0)

    def unknown_in(self, text: str) -> list[str]:
        """The pieces of a text that the vocabulary cannot spell. Each becomes the same unknown token."""
        encoding = encoding_of(self._backend, text)
        pieces = ((token, text[start:end]) for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True))
        return [
            piece.strip() for token, piece in pieces if token in self.reserved_ids and self.label(token) not in piece
        ]

    def decode(self, ids: Ids) -> str:
        """The opening has no text. So the output's first word is a text's first, and has no space before it."""
        return super().decode(list(itertools.dropwhile(self.opening_ids.__contains__, ids)))
