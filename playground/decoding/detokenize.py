"""Tokens to text, a piece at a time, without a broken character, a lost space or half of a marker."""

from collections.abc import Sequence
from typing import NamedTuple

from playground.protocols import Ids, Tokenizer

BROKEN = "\ufffd"
_LONGEST_ANCHOR = 64  # tokens


class Detokenizer:
    """A token's text depends on its neighbours, so each is decoded after the tokens before it."""

    def __init__(self, tokenizer: Tokenizer, prompt: Ids, taken_back: Ids = ()) -> None:
        """After token healing, the first new token spells `taken_back` again. That part is not new text."""
        self._ids: list[int]
        self._decode, prompt = tokenizer.decode, [*prompt, *taken_back]
        tails = (list(prompt[-size:]) for size in range(1, min(len(prompt), _LONGEST_ANCHOR) + 1))
        self._anchor(next((tail for tail in tails if self._decode(tail)[:1] not in ("", BROKEN)), []))
        if taken_back:
            self._ids, self._anchored = self._ids[: -len(taken_back)], 0

    def push(self, token: int, *, whole: bool = False) -> str:
        """`whole` promises that the token ends a character, even if that is U+FFFD itself."""
        self._ids.append(token)
        text = self._decode(self._ids)
        new = (text if whole else text.rstrip(BROKEN))[self._sent :]  # a character may end in the next token
        self._sent += len(new)
        # After only tokens with no text, such as an id past the tokenizer's last, the next word would lose its space.
        caught_up = len(text) >= self._sent and not text.endswith(BROKEN)
        if caught_up and self._decode(fresh := self._ids[self._anchored :]):
            self._anchor(fresh)
        return new

    def _anchor(self, ids: list[int]) -> None:
        self._ids, self._anchored, self._sent = ids, len(ids), len(self._decode(ids))


def text_after(tokenizer: Tokenizer, prompt: Ids, ids: Ids, taken_back: Ids = ()) -> str:
    """What `ids` add to the prompt."""
    return "".join(map(Detokenizer(tokenizer, prompt, taken_back).push, ids))


def split_at(text: str, markers: Sequence[str]) -> tuple[str, str | None, str]:
    """(before, marker, after) for the first marker. With none: (what is safe to show, None, what may start one)."""
    if found := [(at, marker) for marker in markers if (at := text.find(marker)) >= 0]:
        at, marker = min(found)
        return text[:at], marker, text[at + len(marker) :]
    earliest = max(0, len(text) - max(map(len, markers), default=0))
    starts = (at for at in range(earliest, len(text)) if any(marker.startswith(text[at:]) for marker in markers))
    at = next(starts, len(text))
    return text[:at], None, text[at:]


class Piece(NamedTuple):
    text: str
    reasoning: str


class ReasoningBlock(NamedTuple):
    opening: str
    closing: str
    is_open: bool = False
    """Whether the prompt ends inside the block: a template may open it, and so may a reply that is continued."""

    def after(self, text: str) -> "ReasoningBlock":
        return self._replace(is_open=text.rfind(self.opening.rstrip()) > text.rfind(self.closing))


class Reasoning:
    """Sorts streamed text into the answer and the reasoning block."""

    def __init__(self, block: ReasoningBlock) -> None:
        self._open, self._close, self._inside = block
        self._held = ""
        self._after_block = False

    def push(self, text: str, *, last: bool = False) -> Piece:
        parts = {True: "", False: ""}
        rest = self._held + text
        while True:
            part, marker, rest = split_at(rest, [self._close if self._inside else self._open])
            if marker is None and last:
                part, rest = part + rest, ""
            if self._after_block and not self._inside:
                part = part.lstrip()  # the blank lines between the block and the answer belong to neither
                self._after_block = not part
            parts[self._inside] += part
            if marker is None:
                self._held = rest
                return Piece(parts[False], parts[True])
            self._inside, self._after_block = not self._inside, True


class Writer:
    """The text of one sequence as it grows. Stop strings act on the answer, not on the reasoning."""

    def __init__(
        self, tokenizer: Tokenizer, prompt: Ids, stop: Sequence[str], block: ReasoningBlock | None, taken_back: Ids = ()
    ) -> None:
        self._detokenizer = Detokenizer(tokenizer, prompt, taken_back)
        self._reasoning = Reasoning(block) if block else None
        self._stop, self._held = stop, ""
        self.stopped = False

    def push(self, token: int | None, *, last: bool = False) -> Piece:
        """`token` is None for a stop token, which has no text. With `last`, nothing is held back."""
        text = "" if token is None else self._detokenizer.push(token)
        text, reasoning = self._reasoning.push(text, last=last) if self._reasoning else (text, "")
        text, marker, self._held = split_at(self._held + text, self._stop)
        self.stopped = marker is not None
        return Piece(text + self._held if last and not self.stopped else text, reasoning)
