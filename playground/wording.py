"""Numbers and names as they are written in sentences."""

import difflib
from collections.abc import Iterable


def percent(p: float) -> str:
    """Never rounds a possible token to 0% or an uncertain one to 100%. assets/js/format.js follows the same rule."""
    if p <= 0 or p >= 1:
        return "0%" if p <= 0 else "100%"
    if p > 0.999:
        return ">99.9%"
    if p < 1e-8:
        return "<0.000001%"
    value = float(f"{100 * p:.2g}") if p < 0.1 else round(100 * p, 1)
    return f"{value:.7f}".rstrip("0").rstrip(".") + "%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(token: str) -> str:
    return "“" + token.replace("\n", "↵") + "”"


def nearest(name: object, known: Iterable[str], likeness: float = 0.4) -> str:
    """A sentence that offers the nearest known name, or nothing if none is that much like it."""
    close = difflib.get_close_matches(name[:80].lower(), list(known), 1, likeness) if isinstance(name, str) else []
    return f" Did you mean {close[0]}?" if close else ""
