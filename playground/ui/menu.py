"""The models that the page offers, and the one that each tab starts on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from playground.engines.loading import memory
from playground.engines.loading.catalogue import Entry, catalogue
from playground.engines.loading.registry import GPU_DEFAULT, registry
from playground.runs.service import zerogpu

AUTOMATIC = ""
"""The choice that names no model, so that a GPU default which will not load can fall back."""


@dataclass(frozen=True)
class Models:
    choices: list[tuple[str, str]]
    first: str
    help: str = ""
    named: Sequence[str] = ()
    """Those that the host asked to offer first."""


@dataclass(frozen=True)
class Menu:
    causal: Models
    chat: Models
    masked: Models
    chat_tab: Models
    """`chat`, but on ZeroGPU it starts on a large model. Every other tab starts on one that costs no quota."""

    @classmethod
    def of_catalogue(cls, first_models: Sequence[str] = ()) -> "Menu":
        entries = []
        for entry in catalogue().entries.values():
            if zerogpu.active() or memory.may_fit(entry, registry().device):
                entries.append(entry)
            else:
                logging.getLogger("playground").info(
                    "%s is too large for this machine, and is not offered.", entry.name
                )
        causal = [entry for entry in entries if entry.kind != "masked"]
        chat = [entry for entry in causal if entry.kind == "causal" and entry.chat is not False]
        masked = [entry for entry in entries if entry.kind == "masked"]
        chatting = _models(chat, registry().default("causal"), first_models)
        on_the_card = GPU_DEFAULT in zerogpu.metered_models() and chatting.first not in first_models
        return cls(
            causal=_models(causal, registry().default("causal"), first_models),
            chat=chatting,
            chat_tab=replace(chatting, first=GPU_DEFAULT) if on_the_card else chatting,
            masked=_models(masked, registry().default("masked"), first_models),
        )


def thinking_defaults() -> dict[str, bool]:
    """For each choice of model that has a switch for thinking, where it stands if a request leaves it out."""
    defaults = {name: entry.thinking for name, entry in catalogue().entries.items() if entry.thinking is not None}
    if (default := registry().default("causal")) in defaults:
        defaults[AUTOMATIC] = defaults[default]
    return defaults


def _models(entries: list[Entry], default: str, first_models: Sequence[str]) -> Models:
    labels = {entry.name: _label(entry) for entry in entries}
    choices = [(label, name) for name, label in labels.items()]
    first = next((name for name in first_models if name in labels), default)
    if first == GPU_DEFAULT and first not in first_models and first in labels:
        choices.insert(0, (f"default: {labels[first]}", AUTOMATIC))
        first = AUTOMATIC
    elif first not in labels and labels:
        first = entries[0].name
    sentences = [] if zerogpu.active() else ["A model downloads the first time that it is used."]
    if any(entry.untested for entry in entries):
        sentences.append("“Untested” means that this app has never been tried on that model's real weights.")
    return Models(choices, first, " ".join(sentences), [name for name in first_models if name in labels])


def _label(entry: Entry) -> str:
    marks = {
        "needs access": entry.gated,
        "untested": entry.untested,
        "spends GPU quota": entry.name in zerogpu.metered_models(),
    }
    warnings = [text for text, applies in marks.items() if applies]
    return f"{entry.name} ({', '.join(warnings)})" if warnings else entry.name
