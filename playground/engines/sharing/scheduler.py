"""How much of a call goes into the next forward pass, so that a long prompt or a sweep starves nobody."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from playground.engines.engine import TextEngine
from playground.protocols import Ids

Piece = tuple[Ids, int]
"""A sequence, and how many rows of logits it wants."""

ATTENTION_TOKENS = 1024  # attending to this many costs a token about as much as the rest of the model does
_SMALLEST_SHARE = 16  # a pass of fewer tokens is hardly quicker, since it reads all the weights anyway
_FREE_STEPS = 32  # one-token steps that a call gets in any pass. A step of a long text counts as several.


@dataclass(frozen=True)
class Share:
    """What a call gets of one pass: its next `whole` sequences, and perhaps the start of one more."""

    pieces: list[Piece]
    whole: int


class Budget:
    """The tokens of one pass, first come, first served. A call's first steps of one token are free, and never wait."""

    def __init__(self, engine: TextEngine, calls: int) -> None:
        self._engine, self._left, self._alone = engine, engine.pass_tokens, calls == 1
        # With other runs waiting, a pass is kept short, since each of their tokens has to wait for a whole pass.
        self._each = self._left if self._alone else max(ceil(self._left / 16), _SMALLEST_SHARE)

    def take(self, todo: Iterable[Piece], visitor: str) -> Share:
        pieces: list[Piece] = []
        floor, free = max(self._left - self._each, 0), _FREE_STEPS
        for ids, rows in todo:
            before = ids[: len(ids) - rows]  # the tokens that want no logits
            known = self._known(before, pieces[-1][0] if pieces else (), visitor)
            unread = 0 if known is None else len(before) - known
            price = 1 + (known or 0) // ATTENTION_TOKENS
            is_step = not unread and rows == 1
            if is_step and free > 0:
                free -= price
            elif is_step and not self._alone:  # in company, the free steps are a call's whole share
                break
            else:
                if (room := ceil((self._left - floor) / price)) <= 0:
                    break
                self._left = max(self._left - price * (unread + rows), floor)
                if known is not None and unread + rows > room:
                    return Share([*pieces, (ids[: known + room], max(room - unread, 0))], len(pieces))
            pieces.append((ids, rows))
            if not self._engine.batches:  # each sequence would cost a whole pass
                break
        return Share(pieces, len(pieces))

    def _known(self, ids: Ids, neighbour: Ids, visitor: str) -> int | None:
        """How many of the first tokens are cached, or come with the sequence before. None if the engine cannot say."""
        known = self._engine.cached(ids, visitor) if ids else 0
        if known is not None and known < len(ids):
            pairs = enumerate(zip(ids, neighbour, strict=False))
            known = max(known, next((i for i, (a, b) in pairs if a != b), min(len(ids), len(neighbour))))
        return known
