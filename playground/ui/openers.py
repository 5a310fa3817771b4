"""The worked example that each tab opens with. scripts/record_examples.py records them, and a test runs them again."""

import json
from functools import cache
from typing import Any

from playground.paths import ASSETS
from playground.ui.menu import Menu

TABS = ("sampler", "chat", "beam", "denoise", "speculate")
START = {
    "kind": "distribution",
    "model": "smollm2-135m",
    "prompt": "The hedgehog ordered a cup of",
    "preset": "raw",
}
"""The Start tab's sentence. scripts/record_start.py records its probabilities."""


@cache
def opener(tab: str) -> dict[str, Any]:
    """The recorded request, with every default filled in."""
    request: dict[str, Any] = json.loads((ASSETS / "examples" / f"{tab}.json").read_bytes())["request"]
    return request


def start_request(menu: Menu) -> dict[str, Any]:
    """On the recorded model, so that the sentence can go on past the recording, unless this host does not offer it."""
    offered = any(name == START["model"] for _, name in menu.causal.choices)
    return START if offered else START | {"model": menu.causal.first or None}


def opener_requests(menu: Menu) -> dict[str, dict[str, Any]]:
    """The openers on the models that this host starts with. Speculate's needs two others, so it is left out."""
    models = {"sampler": menu.causal, "chat": menu.chat, "beam": menu.causal, "denoise": menu.masked}
    requests = {tab: opener(tab) | {"model": models[tab].first or None} for tab in models}
    start = start_request(menu)
    return {"start": start, **requests} if start["model"] == requests["sampler"]["model"] else requests
