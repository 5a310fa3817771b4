"""Finds a loop: a phrase that a text says again and again, with nothing in between."""

from collections.abc import Iterator, Sequence

import numpy as np

from playground.decoding.records.base import Loop

FEWEST_REPEATS = 12
"""How many tokens must repeat. People write "no, no, no" too."""
FEWEST_WITHOUT_LETTERS = 64
"""Large numbers, indentation and the borders of tables repeat themselves for longer."""


def find_loop(tokens: Sequence[str]) -> Loop | None:
    """The first loop that a reader would notice, so that writing on can only make it longer."""
    numbers = {token: number for number, token in enumerate(set(tokens))}
    text = np.array([numbers[token] for token in tokens], dtype=np.int32)
    noticed: dict[int, Loop] = {}
    for period in range(1, len(tokens) // 2 + 1):
        if noticed and 2 * period > min(noticed):
            break
        for start, end in _stretches(text, period):
            has_letters = any(map(str.isalpha, "".join(tokens[start : start + period])))
            needed = start + period + max(period, FEWEST_REPEATS if has_letters else FEWEST_WITHOUT_LETTERS)
            if needed <= end:
                noticed.setdefault(needed, Loop(start, period, end))
                break
    return noticed[min(noticed)] if noticed else None


class LoopWatch:
    """`find_loop` for a text that grows. It looks only when the last tokens are a repeat, as a new loop's must be."""

    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._endings: set[tuple[str, ...]] = set()

    def loops_with(self, token: str) -> bool:
        """Add a token. True for the one that completes the text's first loop."""
        self._tokens.append(token)
        if (ending := tuple(self._tokens[-FEWEST_REPEATS:])) in self._endings:
            return find_loop(self._tokens) is not None
        self._endings.add(ending)
        return False


def _stretches(text: np.ndarray, period: int) -> Iterator[tuple[int, int]]:
    """Where each token equals the one `period` places before it, for a whole period and FEWEST_REPEATS tokens."""
    repeats = (text[period:] == text[:-period]).tobytes() + b"\0"  # as bytes, which Python searches quickly
    enough, end = b"\1" * max(period, FEWEST_REPEATS), 0
    while (start := repeats.find(enough, end)) >= 0:
        end = repeats.find(b"\0", start)
        yield start, end + period
