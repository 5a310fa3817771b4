"""What every model's tokenizer does alike, whichever library splits the text: prompts, conversations and labels."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from playground.engines.tokenizer.chat_template import ChatTemplate, Messages
from playground.engines.tokenizer.plain_text import Aliases
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.wording import spelt

Roles = Mapping[str, str | int]
"""The start, end and mask tokens, each by its name or its id."""


def is_marker(name: str) -> bool:
    """Whether an added token that a chat template writes marks a turn. Some, such as DeepSeek's, are not special."""
    return name.strip().startswith(("<", "["))


class ModelTokenizer(ABC):
    """A `protocols.Tokenizer`."""

    size: int
    start_id: int | None
    end_id: int | None
    mask_id: int | None
    opening_ids: Ids
    reserved_ids: frozenset[int]
    has_chat_template: bool
    _template: ChatTemplate | None
    _control_names: Mapping[int, str]
    """The tokens that a message may not write."""
    _labels: dict[int, str]

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def decode(self, ids: Ids) -> str: ...

    @abstractmethod
    def spelling(self, token: int) -> bytes: ...

    @abstractmethod
    def _with_controls(self, text: str) -> list[int]:
        """The text alone, where a control token's name is that token."""

    @abstractmethod
    def _plain(self) -> Aliases: ...

    @abstractmethod
    def _name(self, token: int) -> str | None: ...

    @abstractmethod
    def _id(self, name: str) -> int | None: ...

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
        token = self._id(name) if isinstance(name, str) else name
        if token is None or token >= self.size:
            raise PlaygroundError(f"its tokenizer has no token {name!r}. Check its model file.")
        return token

    def encode_prompt(self, text: str) -> list[int]:
        if ids := self._opened(self._with_controls(text)):
            return ids
        start = self.end_id if self.start_id is None else self.start_id  # An end token also separates documents.
        if start is None:
            raise PlaygroundError("prompt is empty, and this model has no start token. Type some text.")
        return [start]

    def encode_chat(self, messages: Messages, reply: str = "") -> list[int]:
        # The template writes its own start token, if it wants one.
        ids = self._with_controls(self._chat_text(messages, reply))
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

    def _opened(self, ids: list[int]) -> list[int]:
        opening = list(self.opening_ids)
        return ids if ids[: len(opening)] == opening else opening + ids

    def _sample_chat(self) -> list[int]:
        """A short conversation, to see which tokens the template writes. Empty if there is no template."""
        try:
            text = self.template.render([{"role": role, "content": "a"} for role in ("user", "assistant", "user")])
        except PlaygroundError:
            return []
        return self._with_controls(text)

    def label(self, token: int) -> str:
        if not 0 <= token < self.size:
            return f"<id {token}>"
        if (label := self._labels.get(token)) is None:
            label = self._labels[token] = self._spell(token)
        return label

    def _spell(self, token: int) -> str:
        if (name := self._name(token)) is None:
            return f"<id {token}>"
        return name if token in self.reserved_ids else spelt(self.spelling(token))
