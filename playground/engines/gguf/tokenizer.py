"""The tokenizer in a GGUF file as a `protocols.Tokenizer`. llama.cpp splits the text, as it does in its own server."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from playground.engines.gguf.library import Model, api
from playground.engines.tokenizer.base import ModelTokenizer, Roles, is_marker
from playground.engines.tokenizer.chat_template import Messages
from playground.engines.tokenizer.files import template_of
from playground.engines.tokenizer.plain_text import Aliases, check_unicode
from playground.protocols import Ids

_CONTROL = api.LLAMA_TOKEN_ATTR_CONTROL | api.LLAMA_TOKEN_ATTR_UNKNOWN
_ADDED = _CONTROL | api.LLAMA_TOKEN_ATTR_USER_DEFINED
_SPACE = " \t\n\v\f\r"
_LONGEST_WORD = 2000
"""Some of llama.cpp's patterns recurse for each character of a word, and a far longer one overflows the stack."""
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{_LONGEST_WORD},}}|(?<!\s)\s{{{_LONGEST_WORD},}}")


class LlamaTokenizer(ModelTokenizer):
    def __init__(self, file: Path, roles: Roles, template: str | None) -> None:
        self._model = model = Model(file, weights=False)
        self._piece, self._labels = cache(model.piece), {}
        self.vocab_size, vocabulary = model.vocab_size, model.vocabulary
        self._flags = flags = [api.llama_vocab_get_attr(vocabulary, token) for token in range(model.vocab_size)]
        self.size = model.vocab_size
        while flags[self.size - 1] == api.LLAMA_TOKEN_ATTR_UNUSED and self._name(self.size - 1).startswith("[PAD"):
            self.size -= 1  # A converter fills a padded vocabulary with these.
        self._added = {self._name(token): token for token in range(self.size) if flags[token] & _ADDED}
        self._splits_words = api.llama_vocab_type(vocabulary) == api.LLAMA_VOCAB_TYPE_BPE
        self._adds_space = b"".join(map(self._piece, model.tokenize("a", controls=False))) == b" a"

        own = {"start": api.llama_vocab_bos(vocabulary), "end": api.llama_vocab_eos(vocabulary)}
        ids = {role: token for role, token in own.items() if token >= 0}
        ids |= {role: self.id_of(name) for role, name in roles.items()}
        self.start_id, self.end_id, self.mask_id = ids.get("start"), ids.get("end"), None
        opens = api.llama_vocab_get_add_bos(vocabulary)
        self.opening_ids = [self.start_id] if opens and self.start_id is not None else []
        self.stop_ids = frozenset(token for token in self._added.values() if api.llama_vocab_is_eog(vocabulary, token))
        unspelt = _CONTROL | api.LLAMA_TOKEN_ATTR_UNUSED
        self.reserved_ids = frozenset({token for token in range(self.size) if flags[token] & unspelt} | {*ids.values()})

        names = {role: self._name(token) for role, token in ids.items()}
        self._template = template_of(template, names) if template else None
        self.has_chat_template = self._template is not None
        markers = {token for token in self._sample_chat() if flags[token] & _ADDED and is_marker(self._name(token))}
        controls = self.reserved_ids | markers
        self._control_names = {token: name for name, token in self._added.items() if token in controls}
        self._plain_text = _PlainText(self, self._control_names)

    def encode(self, text: str) -> list[int]:
        """A space at the start is the one that SentencePiece would add, so " dog" is one token."""
        return self._plain_text.encode(text.removeprefix(" ") if self._adds_space and text.strip(" ") else text)

    def encode_chat(self, messages: Messages, reply: str = "") -> list[int]:
        """As in llama.cpp, the start token comes first even if the template leaves it out."""
        return self._opened(super().encode_chat(messages, reply))

    def decode(self, ids: Ids) -> str:
        pieces = [self._name(it).encode() if it in self.reserved_ids else self.spelling(it) for it in ids]
        text = b"".join(pieces).decode(errors="replace")
        return text.removeprefix(" ") if self._adds_space else text

    def spelling(self, token: int) -> bytes:
        return self._piece(token) if 0 <= token < self.size and token not in self.reserved_ids else b""

    def split(self, text: str, *, controls: bool) -> list[int]:
        """llama.cpp's own tokens for a text."""
        check_unicode(text)
        runs = _LONG_RUN.finditer(text) if self._splits_words else ()
        cuts = [cut for run in runs for cut in range(run.start() + _LONGEST_WORD, run.end(), _LONGEST_WORD)]
        parts = (text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True))
        return [token for part in parts for token in self._model.tokenize(part, controls=controls)]

    def letters(self, name: str) -> list[int]:
        """A token's name as the ordinary tokens that spell it in mid-text."""
        lead = "\n" if self._adds_space else ""  # It takes the space that is put before a text.
        skipped = len(self.split(lead, controls=False))
        return [token for letter in name for token in self.split(lead + letter, controls=False)[skipped:]]

    def strips(self, token: int) -> tuple[bool, bool]:
        """Whether a control token swallows the white space before it, and that after it."""
        flags = self._flags[token]
        return bool(flags & api.LLAMA_TOKEN_ATTR_LSTRIP), bool(flags & api.LLAMA_TOKEN_ATTR_RSTRIP)

    def _with_controls(self, text: str) -> list[int]:
        return self.split(text, controls=True)

    def _plain(self) -> "_PlainText":
        return self._plain_text

    def _name(self, token: int) -> str:
        return api.llama_vocab_get_text(self._model.vocabulary, token).decode(errors="replace")

    def _id(self, name: str) -> int | None:
        found = (token for token in range(self.size) if self._name(token) == name)
        return self._added[name] if name in self._added else next(found, None)


class _PlainText(Aliases):
    """llama.cpp tokenises the stretches between control tokens one by one, so doing that here changes no token."""

    def __init__(self, tokenizer: LlamaTokenizer, names: Mapping[int, str]) -> None:
        super().__init__(names)
        self._tokenizer, self._names = tokenizer, names

    def encode(self, text: str) -> list[int]:
        parts = re.split(rf"<{self.secret}:(\d+)>", text)
        stretches, controls = parts[::2], list(map(int, parts[1::2]))
        for at, token in enumerate(controls):
            before, after = self._tokenizer.strips(token)
            stretches[at] = stretches[at].rstrip(_SPACE if before else "")
            stretches[at + 1] = stretches[at + 1].lstrip(_SPACE if after else "")
        return [token for at, it in enumerate(stretches) for token in [*self._as_text(it), *controls[at : at + 1]]]

    def _as_text(self, text: str) -> Sequence[int]:
        """llama.cpp still finds a turn's marker that the file does not call a control token. Spell that one out."""
        ids = []
        for token in self._tokenizer.split(text, controls=False):
            name = self._names.get(token)
            ids += self._tokenizer.letters(name) if name and name in text else [token]
        return ids
