"""Text to ids and back, for any tokenizer that the `tokenizers` library can run.

Nothing here changes a tokenizer once it is set up, so threads and forked workers share one with no lock.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import tokenizers

from playground.errors import PlaygroundError

if TYPE_CHECKING:
    from playground.protocols import Ids

Template = Callable[[list[dict[str, str]]], str]

UNUSED = re.compile(r"\[unused\d+\]|<unused\d+>")
FALLBACK_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
USUAL_NAMES = {
    "start": ("[CLS]", "[BOS]", "<s>", "<bos>"),
    "end": ("[SEP]", "[EOS]", "</s>", "<eos>", "<|endoftext|>"),
    "mask": ("[MASK]", "<mask>", "<|mask|>"),
}

# Byte-level BPE spells each byte as one visible character: itself if it is visible, else one from U+0100 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(0x100) if byte not in _VISIBLE]
BYTE_OF = {chr(byte): byte for byte in _VISIBLE} | {chr(0x100 + n): byte for n, byte in enumerate(_HIDDEN)}


class FastTokenizer:
    """A `protocols.Tokenizer`. `roles` names the start, end and mask tokens."""

    def __init__(self, backend: tokenizers.Tokenizer, roles: Mapping[str, str], template: Template | None = None):
        backend.no_truncation()
        backend.no_padding()
        self._backend, self._template = backend, template
        self._plain: tokenizers.Tokenizer | None = None
        self._labels: dict[int, str] = {}

        vocabulary = backend.get_vocab()
        self.size: int = max(vocabulary.values()) + 1
        ids = {role: self.id_of(name) for role, name in roles.items()}
        self.start_id, self.end_id, self.mask_id = ids.get("start"), ids.get("end"), ids.get("mask")
        self.reserved_ids = frozenset(
            {token for token, added in backend.get_added_tokens_decoder().items() if added.special}
            | {token for name, token in vocabulary.items() if "unused" in name and UNUSED.fullmatch(name)}
            | set(ids.values())
        )
        self.has_chat_template = template is not None

        word = backend.encode("a", add_special_tokens=False).ids
        self._adds_start = backend.encode("a").ids[:1] == [self.start_id] != word[:1]
        self._word, self._word_text = word, self.decode(word)

    def id_of(self, name: str) -> int:
        if (token := self._backend.token_to_id(name)) is None:
            raise PlaygroundError(f"its tokenizer has no token {name!r}. Check its model file.")
        return token

    def encode(self, text: str) -> list[int]:
        ids = _encode(self._backend, text).ids
        if self.reserved_ids.isdisjoint(ids):
            return ids
        encoding, ids = _encode(self._without_reserved(), text), []
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            # A Unigram or BPE vocabulary can still build a reserved token from its letters. Spell that one out.
            if token in self.reserved_ids and (name := self.label(token)) in text[start:end]:
                ids += [piece.id for letter in name for piece in self._backend.model.tokenize(letter)]
            else:
                ids.append(token)
        return ids

    def encode_prompt(self, text: str) -> list[int]:
        ids = _encode(self._backend, text).ids
        start = self.end_id if self.start_id is None else self.start_id  # An end token also separates documents.
        if start is None:
            if not ids:
                raise PlaygroundError("prompt is empty, and this model has no start token. Type some text.")
            return ids
        return [start, *ids] if not ids or (self._adds_start and ids[0] != start) else ids

    def encode_chat(self, messages: Sequence[Mapping[str, str]], reply: str = "") -> list[int]:
        if self._template is None:
            raise PlaygroundError("messages needs a chat model, and this one has no chat template. Use prompt.")
        try:
            text = self._template([dict(message) for message in messages])
        except Exception as error:  # A template is a small program, and may raise anything.
            reason = " ".join(str(error).split())[:200].rstrip(".")
            raise PlaygroundError(f"messages does not fit this model's chat template: {reason}.") from None
        return _encode(self._backend, text + reply).ids  # The template writes its own start token, if it wants one.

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
        if token in self.reserved_ids:
            return name
        # Decoders treat a text's first token specially, so put a word in front.
        text = self.decode([*self._word, token]).removeprefix(self._word_text)
        if "\ufffd" not in text:
            return text
        if FALLBACK_BYTE.fullmatch(name):
            return name
        if all(letter in BYTE_OF for letter in name):
            return bytes(BYTE_OF[letter] for letter in name).decode(errors="playground.show_bytes")
        return text

    def _without_reserved(self) -> tokenizers.Tokenizer:
        """A copy that does not look for reserved names. Made on first need: few texts hold one."""
        if self._plain is None:
            plain = tokenizers.Tokenizer.from_str(self._backend.to_str())
            added = plain.get_added_tokens_decoder()
            plain.add_special_tokens([added[token].content for token in sorted(self.reserved_ids & added.keys())])
            plain.encode_special_tokens = True
            self._plain = plain
        return self._plain


def _encode(backend: tokenizers.Tokenizer, text: str) -> tokenizers.Encoding:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise PlaygroundError("The text holds half of a surrogate pair, which is not Unicode. Remove it.") from None
    return backend.encode(text, add_special_tokens=False)


def _show_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"<0x{byte:02X}>" for byte in error.object[error.start : error.end]), error.end


codecs.register_error("playground.show_bytes", _show_bytes)


def load_tokenizer(
    folder: Path, special_tokens: Mapping[str, str] | None = None, *, trust_remote_code: bool = False
) -> FastTokenizer:
    """The tokenizer as transformers sets it up. `special_tokens` overrides which tokens start, end and mask."""
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code, local_files_only=True)
    if not hasattr(loaded, "backend_tokenizer"):
        raise PlaygroundError("its tokenizer is not one that tokenizers can run. Add a tokenizer.json.")
    names = {
        "start": loaded.bos_token or loaded.cls_token,
        "end": loaded.eos_token or loaded.sep_token,
        "mask": loaded.mask_token,
    }

    def template(messages: list[dict[str, str]]) -> str:
        return str(loaded.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))

    roles = {role: str(name) for role, name in names.items() if name} | dict(special_tokens or {})
    return FastTokenizer(loaded.backend_tokenizer, roles, template if loaded.chat_template else None)


def load_bare_tokenizer(file: Path, special_tokens: Mapping[str, str] | None = None) -> FastTokenizer:
    """A lone tokenizer.json does not say which token does what. Those not given are known by their usual names."""
    backend = tokenizers.Tokenizer.from_file(str(file))
    roles = {
        role: name
        for role, names in USUAL_NAMES.items()
        for name in reversed(names)
        if backend.token_to_id(name) is not None
    }
    return FastTokenizer(backend, roles | dict(special_tokens or {}))
