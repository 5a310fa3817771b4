"""One small HTML file with one step's bars and live sliders. assets/js/embed does its arithmetic and draws it."""

import base64
import zlib
from dataclasses import asdict, dataclass

import numpy as np

from playground.errors import PlaygroundError
from playground.paths import ASSETS
from playground.runs.figures.offline import offline_page, script_json

MOST_BYTES = 1_000_000


@dataclass
class Slider:
    title: str
    help: str
    range: tuple[float, ...]
    """Lowest, highest and step."""


@dataclass
class LiveStage:
    """A stage that the file runs itself. With no slider, its knob stays as it was in the run."""

    name: str
    label: str
    value: float
    off: float
    """The value at which it does nothing."""
    slider: Slider | None


@dataclass
class Bar:
    id: int
    text: str
    p: float
    """The model's own probability."""
    place: int | None
    """Where it is in the file's logits, if it gets that far."""
    removed_by: str | None
    """If it does not, the label of the stage that removed it."""


@dataclass
class Embed:
    model: str
    asked: str
    """The message that is being answered, or an encoder's source."""
    text: str
    """The end of the text that the token would follow."""
    earlier: list[str]
    """The stages before the first slider, in words. Their work is already in `logits`."""
    logits: str
    """From `packed`: those of all the tokens that reach the first slider, largest first."""
    stages: list[LiveStage]
    bars: list[Bar]
    tail: float
    """The model's own probability of the tokens that have no bar."""
    possible: int


def packed(logits: np.ndarray) -> str:
    """With nothing rounded. Sorted neighbours have nearly the same bits, so their differences compress well."""
    differences = np.diff(logits.astype("<f4").view("<u4"), prepend=np.uint32(0))
    return base64.b64encode(zlib.compress(differences.tobytes())).decode()


def embed_html(embed: Embed) -> str:
    styles = (ASSETS / "css" / name for name in ("views/1-base.css", "embed.css"))
    html = offline_page(
        "embed.html",
        ["embed/*.js", "dom.js", "format.js", "glossary.js", "terms.js"],
        embed=script_json(asdict(embed)),
        styles="\n".join(path.read_text(encoding="utf-8") for path in styles),
    )
    if len(html.encode()) >= MOST_BYTES:
        raise PlaygroundError(
            f"This step cannot be embedded: with the logits of its {embed.possible:,} tokens, the file would be over "
            "1 MB. Choose a model with a smaller vocabulary."
        )
    return html
