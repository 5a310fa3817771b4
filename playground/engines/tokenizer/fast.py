"""A tokenizer of the `tokenizers` library as a `protocols.Tokenizer`."""

import re
from functools import cache, partial

import tokenizers

from playground.engines.tokenizer.base import ModelTokenizer, Roles, is_marker
from playground.engines.tokenizer.chat_template import ChatTemplate
from playground.engines.tokenizer.plain_text import PlainTokenizer, encoding_of, without_word_cache
from playground.protocols import Ids

UNUSED = re.compile(r"\[unused\d+\]|<unused\d+>")
FALLBACK_BYTE = re.compile(r"<0x[0-9A-F]{2}>")

# Byte-level BPE spells each byte as one visible character: itself if it is visible, else one from U+0100 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(0x100) if byte not in _VISIBLE]
BYTE_OF = {chr(byte): byte for byte in _VISIBLE} | {chr(0x100 + n): byte for n, byte in enumerate(_HIDDEN)}


def added_around(backend: tokenizers.Tokenizer) -> tuple[list[int], list[int]]:
    """The tokens that the tokenizer puts before every text, and those that it puts after."""
    backend.no_truncation()
    backend.no_padding()
    encoding = backend.encode("a")
    own = [at for at, added in enumerate(encoding.special_tokens_mask) if not added]
    return (encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]) if own else ([], [])


class FastTokenizer(ModelTokenizer):
    def __init__(self, backend: tokenizers.Tokenizer, roles: Roles, template: ChatTemplate | None = None):
        self._backend, self._template = without_word_cache(backend), template
        self._labels: dict[int, str] = {}
        self.opening_ids: Ids = added_around(backend)[0]
        self.has_chat_template = template is not None

        vocabulary, added = backend.get_vocab(), backend.get_added_tokens_decoder()
        self.size: int = max(vocabulary.values()) + 1
        ids = {role: self.id_of(name) for role, name in roles.items()}
        self.start_id, self.end_id, self.mask_id = ids.get("start"), ids.get("end"), ids.get("mask")
        self.reserved_ids = frozenset(
            {token for token, it in added.items() if it.special}
            | {token for name, token in vocabulary.items() if "unused" in name and UNUSED.fullmatch(name)}
            | set(range(self.size)).difference(vocabulary.values())  # ids that have no token
            | set(ids.values())
        )
        written = added.keys() & set(self._sample_chat())
        control_ids = self.reserved_ids | {token for token in written if is_marker(added[token].content)}
        self._control_names = {token: it.content for token, it in added.items() if token in control_ids}
        self._made_plain = cache(
            partial(PlainTokenizer, backend, control_ids)
        )  # made on first need: few texts have one

        self._word = backend.encode("a", add_special_tokens=False).ids
        self._word_text = self.decode(self._word)

    def encode(self, text: str) -> list[int]:
        ids = encoding_of(self._backend, text).ids
        return ids if self.reserved_ids.isdisjoint(ids) else self._plain().encode(text)

    def _with_controls(self, text: str) -> list[int]:
        return encoding_of(self._backend, text).ids

    def _plain(self) -> PlainTokenizer:
        return self._made_plain()

    def _name(self, token: int) -> str | None:
        return self._backend.id_to_token(token)

    def _id(self, name: str) -> int | None:
        return self._backend.token_to_id(name)

    def decode(self, ids: Ids) -> str:
        return self._backend.decode(list(ids), skip_special_tokens=False)

    def spelling(self, token: int) -> bytes:
        if token in self.reserved_ids or (name := self._backend.id_to_token(token)) is None:
            return b""
        # Decoders treat a text's first token specially, so put a word in front.
        text = self.decode([*self._word, token]).removeprefix(self._word_text)
        if "\ufffd" in text:
            if FALLBACK_BYTE.fullmatch(name):
                return bytes.fromhex(name[3:5])
            if all(letter in BYTE_OF for letter in name):
                return bytes(BYTE_OF[letter] for letter in name)
        return text.encode()
