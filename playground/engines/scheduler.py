"""How much of a call goes into the next forward pass, so that a long prompt or a sweep starves nobody."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from playground.protocols import Ids, LanguageModel

Piece = tuple[Ids, int]
"""A sequence, and how many rows of logits it wants."""

_PASS_TOKENS = 256  # unless the engine knows better
_ATTENTION_TOKENS = 1024  # attending to this many costs a token about as much as the rest of the model does
_WIDEST_STEP = 32


@dataclass(frozen=True)
class Share:
    """A call's next `whole` sequences, and perhaps the start of one more, which is only read into the cache."""

    pieces: list[Piece]
    whole: int


class Budget:
    """The tokens of one pass, first come, first served. A step of one token is free, and so never waits."""

    def __init__(self, engine: LanguageModel, calls: int) -> None:
        self._cached = getattr(engine, "cached", lambda ids: None)
        self._left: int = getattr(engine, "pass_tokens", _PASS_TOKENS)
        self._each = self._left if calls == 1 else ceil(self._left / 4)  # in company, shorter passes

    def take(self, todo: Iterable[Piece]) -> Share:
        pieces: list[Piece] = []
        floor = max(self._left - self._each, 0)
        for ids, rows in todo:
            known = self._known(ids, pieces[-1][0] if pieces else ())
            unread = 0 if known is None else max(len(ids) - rows - known, 0)
            if unread or rows != 1 or len(pieces) >= _WIDEST_STEP:
                price = 1 + (known or 0) // _ATTENTION_TOKENS
                if (room := ceil((self._left - floor) / price)) <= 0:
                    break
                self._left = max(self._left - price * (unread + rows), floor)
                if known is not None and unread > room:
                    return Share([*pieces, (ids[: known + room], 0)], len(pieces))
            pieces.append((ids, rows))
        return Share(pieces, len(pieces))

    def _known(self, ids: Ids, neighbour: Ids) -> int | None:
        """How many of the first tokens are cached, or come with the sequence before. None if the engine cannot say."""
        known = self._cached(ids)
        if known is not None and known < len(ids) - 1:
            pairs = enumerate(zip(ids, neighbour, strict=False))
            known = max(known, next((i for i, (a, b) in pairs if a != b), min(len(ids), len(neighbour))))
        return known
