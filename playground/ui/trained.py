"""What the page knows of the denoisers that `playground train` made."""

from collections import Counter
from dataclasses import dataclass

from playground.engines.loading.catalogue import catalogue
from playground.runs.kinds.denoise.request import MAX_MASKS

MOST_CHARACTERS = 20_000


@dataclass(frozen=True)
class Trained:
    lines: int
    words: int
    """The commonest length of a line."""
    texts: dict[str, int] | None
    """The lines of that length, unless they are too many for a text box."""


def trained_models() -> dict[str, Trained]:
    return {name: _trained(dict(texts)) for name, entry in catalogue().entries.items() if (texts := entry.texts)}


def _trained(texts: dict[str, int]) -> Trained:
    [(words, _)] = Counter(len(text.split()) for text in texts).most_common(1)
    alike = {text: weight for text, weight in texts.items() if len(text.split()) == words}
    fits = words <= MAX_MASKS and sum(map(len, alike)) <= MOST_CHARACTERS
    return Trained(len(texts), min(words, MAX_MASKS), alike if fits else None)
