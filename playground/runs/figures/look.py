"""The one colour scale that means "probability", and tokens spelt so that nothing in them is invisible."""

import re

from playground.wording import percent

LOW, HIGH = "#eff6ff", "#60a5fa"
"""The ends of the scale, as in assets/css/views/1-base.css. INK can be read all along it."""
MODEL, BLUE, CUT, INK = "#cbd5e1", "#2563eb", "#ea580c", "#0f172a"
FADED = "#64748b"

UNLIKELY = 0.1
"""A token below this is underlined as well as pale, so that colour is not the only cue."""
LEGEND = f"Darker is likelier. Underlined is under {percent(UNLIKELY)}."

# Controls, and the marks that reverse the direction of the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def tint(p: float) -> str:
    share = min(max(p, 0.0), 1.0)
    channels = zip(bytes.fromhex(LOW[1:]), bytes.fromhex(HIGH[1:]), strict=True)
    return "#" + bytes(round(low + share * (high - low)) for low, high in channels).hex()


def harmless(text: str) -> str:
    """Keeps newlines and tabs, and spells out whatever else a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def visible(token: str) -> str:
    return harmless(token).replace(" ", "␣").replace("\n", "↵").replace("\t", "⇥")


def one_line(text: str) -> str:
    return harmless(text).replace("\n", "\\n").replace("\t", "\\t")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
