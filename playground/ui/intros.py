"""What each tab says that it is for, and its examples to click, from assets/intros.toml."""

import tomllib
from dataclasses import dataclass
from typing import Any

from playground.paths import ASSETS
from playground.runs.requests.parsing import validate


@dataclass(frozen=True)
class Example:
    label: str
    models: list[str]
    """The page leaves the example out if the host does not offer all of these."""
    request: dict[str, Any]
    """With every default filled in, so that it also turns off the knobs that it does not name."""


@dataclass(frozen=True)
class Intro:
    purpose: str
    examples: list[Example]


def intros() -> dict[str, Intro]:
    tabs = tomllib.loads((ASSETS / "intros.toml").read_text(encoding="utf-8"))
    return {
        name: Intro(tab["purpose"], [_example(*entry) for entry in tab.get("examples", {}).items()])
        for name, tab in tabs.items()
    }


def _example(label: str, fields: dict[str, Any]) -> Example:
    request = validate(fields)  # A host's lower limit refuses the example when it is run, and not the whole page.
    roles = (role for each in [request, *request.inner_requests()] for role in each.models().values())
    models = sorted({role.name for role in roles if role.name})
    return Example(label, models, request.model_dump(mode="json"))
