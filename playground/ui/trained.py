"""What the page knows of the denoisers that `playground train` made."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from playground.engines.loading.catalogue import catalogue
from playground.engines.training.folder import Record, read_record
from playground.runs.kinds.denoise.request import MAX_MASKS

MOST_CHARACTERS = 20_000


@dataclass(frozen=True)
class Trained:
    lines: int
    tokens: int
    """The commonest length of a line."""
    texts: dict[str, int] | None
    """The lines with the commonest number of words, unless they are too many for a text box."""


def trained_models() -> dict[str, Trained]:
    entries = catalogue().entries.items()
    return {name: _trained(read_record(Path(entry.source))) for name, entry in entries if entry.texts}


def _trained(record: Record) -> Trained:
    [(words, _)] = Counter(len(text.split()) for text in record.texts).most_common(1)
    alike = {text: weight for text, weight in record.texts.items() if len(text.split()) == words}
    fits = words <= MAX_MASKS and sum(map(len, alike)) <= MOST_CHARACTERS
    return Trained(len(record.texts), min(record.usual_length, MAX_MASKS), alike if fits else None)
