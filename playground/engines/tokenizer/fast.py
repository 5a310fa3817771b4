"""A tokenizer of the `tokenizers` library as a `protocols.Tokenizer`."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import tokenizers

from playground.engines.tokenizer.chat_template import ChatTemplate, Messages
from playground.engines.tokenizer.plain_text import PlainTokenizer, encoding_of, without_word_cache
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.wording import spelt

Roles = Mapping[str, str | int]
"""The start, end and mask tokens, each by its name or its id."""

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


class FastTokenizer:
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
        control_ids = self.reserved_ids | self._turn_markers()
        self._control_names = {token: it.content for token, it in added.items() if token in control_ids}
        self._plain = cache(partial(PlainTokenizer, backend, control_ids))  # made on first need: few texts have one

        self._word = backend.encode("a", add_special_tokens=False).ids
        self._word_text = self.decode(self._word)

    @property
    def template(self) -> ChatTemplate:
        if self._template is None:
            raise PlaygroundError("messages needs a chat model, and this one has no chat template. Use prompt.")
        return self._template

    def with_template(self, **changes: Any) -> Self:
        """A copy with other settings of its `ChatTemplate`, if it has one. It shares this one's vocabulary."""
        changed = copy.copy(self)
        changed._template = replace(self._template, **changes) if self._template else None
        return changed

    def with_start_token(self) -> Self:
        """A copy that opens every prompt with the start token, as some chat models' own tokenizers fail to."""
        if self.start_id is None:
            raise PlaygroundError("its tokenizer has no start token to add. Name one under special_tokens.")
        changed = copy.copy(self)
        if self.start_id not in self.opening_ids:
            changed.opening_ids = [self.start_id, *self.opening_ids]
        return changed

    def id_of(self, name: str | int) -> int:
        token = self._backend.token_to_id(name) if isinstance(name, str) else name
        if token is None or token >= self.size:
            raise PlaygroundError(f"its tokenizer has no token {name!r}. Check its model file.")
        return token

    def encode(self, text: str) -> list[int]:
        ids = encoding_of(self._backend, text).ids
        return ids if self.reserved_ids.isdisjoint(ids) else self._plain().encode(text)

    def encode_prompt(self, text: str) -> list[int]:
        ids, opening = encoding_of(self._backend, text).ids, list(self.opening_ids)
        if ids or opening:
            return ids if ids[: len(opening)] == opening else opening + ids
        start = self.end_id if self.start_id is None else self.start_id  # An end token also separates documents.
        if start is None:
            raise PlaygroundError("prompt is empty, and this model has no start token. Type some text.")
        return [start]

    def encode_chat(self, messages: Messages, reply: str = "") -> list[int]:
        # The template writes its own start token, if it wants one.
        ids = encoding_of(self._backend, self._chat_text(messages, reply)).ids
        names = {self._control_names[token] for token in self._control_names.keys() & set(ids)}
        if not any(name in message["content"] for name in names for message in messages):
            return ids
        # Swapped twice, a name in a message is itself again, and so is text. The template's own become aliases.
        swap = self._plain().swapper(names)
        markers = {name for name in names if any(name in marker for marker in self.template.reasoning)}
        swap_in_reply = self._plain().swapper(names - markers)  # A reply's reasoning markers are the model's own.
        hidden = [
            {**message, "content": (swap_in_reply if message["role"] == "assistant" else swap)(message["content"])}
            for message in messages
        ]
        return self._plain().encode(swap(self._chat_text(hidden, reply)))

    def _chat_text(self, messages: Messages, reply: str) -> str:
        text, last = self.template.render(messages), messages[-1]
        if reply and last["role"] == "assistant" and text.endswith(words := last["content"].rstrip()):
            text += last["content"][len(words) :]  # the space before `reply`, which the template trimmed
        return text + reply

    def _turn_markers(self) -> set[int]:
        """The added tokens that the chat template writes. Some, such as DeepSeek's, are not marked as special."""
        try:
            text = self.template.render([{"role": role, "content": "a"} for role in ("user", "assistant", "user")])
        except PlaygroundError:
            return set()
        added = self._backend.get_added_tokens_decoder()
        written = added.keys() & set(encoding_of(self._backend, text).ids)
        return {token for token in written if added[token].content.strip().startswith(("<", "["))}

    def decode(self, ids: Ids) -> str:
        return self._backend.decode(list(ids), skip_special_tokens=False)

    def label(self, token: int) -> str:
        if not 0 <= token < self.size:
            return f"<id {token}>"
        if (label := self._labels.get(token)) is None:
            label = self._labels[token] = self._spell(token)
        return label

    def _spell(self, token: int) -> str:
        name = self._backend.id_to_token(token)
        if name is None:
            return f"<id {token}>"
        return name if token in self.reserved_ids else spelt(self.spelling(token))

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
