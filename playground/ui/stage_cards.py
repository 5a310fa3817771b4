"""The stages that the page keeps out of sight until they are added. assets/js/page/stages draws them."""

from typing import Any

from playground.decoding.stages.knob import Knob, knobs_of
from playground.decoding.stages.registry import STAGES

MAIN_KNOBS = ("temperature", "top_k", "top_p", "min_p")
PENALTIES = (
    "repetition_penalty",
    "frequency_penalty",
    "presence_penalty",
    "no_repeat_ngram_size",
    "penalty_scope",
    "penalize_stop",
)
_CONTROLS = {bool: "switch", int: "number", float: "number", list: "lines", dict: "amounts"}


def stage_cards() -> list[dict[str, Any]]:
    """Every built-in stage with a knob that has no standing control."""
    cards = [
        {
            "name": name,
            "label": stage.label,
            "summary": " ".join((stage.__doc__ or "").partition("\n\n")[0].split()),
            "knobs": [control(*it) for it in knobs_of(stage).items() if it[0] not in (*MAIN_KNOBS, *PENALTIES)],
        }
        for name, stage in STAGES.items()
    ]
    return [card for card in cards if card["knobs"]]


def control(name: str, knob: Knob) -> dict[str, Any]:
    names_a_model = knob.default is None and name.endswith("_model")
    return {
        "name": name,
        "title": knob.title,
        "help": knob.help,
        "control": "model" if names_a_model else _CONTROLS.get(type(knob.default), "text"),
        "default": "" if knob.default in (None, {}) else knob.default,  # an empty text box
        "on": knob.on,
        "slider": knob.slider,
    }
