"""The models that the page offers, and the one that each tab starts on."""

from collections.abc import Sequence
from dataclasses import dataclass

from playground.engines.catalogue import Entry, catalogue
from playground.engines.registry import GPU_DEFAULT, registry

AUTOMATIC = ""
"""The choice that names no model, so that a GPU default which will not load can fall back."""


@dataclass(frozen=True)
class Models:
    choices: list[tuple[str, str]]
    first: str


@dataclass(frozen=True)
class Menu:
    causal: Models
    chat: Models
    masked: Models

    @classmethod
    def of_catalogue(cls, first_models: Sequence[str] = ()) -> "Menu":
        def models(entries: list[Entry], default: str) -> Models:
            choices = [(entry.name + " (needs access)" * entry.gated, entry.name) for entry in entries]
            first = next((name for name in first_models if name in (entry.name for entry in entries)), None)
            if first is None and default == GPU_DEFAULT:
                return Models([(f"default ({default})", AUTOMATIC), *choices], AUTOMATIC)
            return Models(choices, first or default)

        entries = catalogue().entries.values()
        causal = [entry for entry in entries if entry.kind == "causal"]
        return cls(
            causal=models(causal, registry().default("causal")),
            chat=models([entry for entry in causal if entry.chat is not False], registry().default("causal")),
            masked=models([entry for entry in entries if entry.kind == "masked"], registry().default("masked")),
        )
