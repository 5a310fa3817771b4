"""From `FILE.gguf` or `ollama:NAME` to what a model file would say of that model."""

import os
from pathlib import Path
from typing import Any

from playground.engines.gguf import ENGINE, INSTALL, is_installed, ollama
from playground.engines.gguf.header import read_header
from playground.errors import PlaygroundError

_REASONING = (("<think>", "</think>"), ("<|channel>thought", "<channel|>"))


def is_gguf(source: str) -> bool:
    return source.isprintable() and (source.lower().endswith(".gguf") or source.startswith(ollama.PREFIX))


def short_name(source: str) -> str:
    """It reveals no path."""
    return (
        source.rpartition("/")[2].removeprefix(ollama.PREFIX) if source.startswith(ollama.PREFIX) else Path(source).stem
    )


def keys_of(source: str, beside: Path) -> dict[str, Any]:
    if source.startswith(ollama.PREFIX):
        file = ollama.find(source.removeprefix(ollama.PREFIX))
    else:  # A link is not followed, since the other parts of a model are found by the link's name.
        file = (beside / os.path.expanduser(source)).absolute()  # noqa: PTH111, since it does not raise on "~nobody"
    template = read_header(file).chat_template or ""
    if not is_installed():
        raise PlaygroundError(f"a GGUF file needs llama.cpp, which is not installed. Run: {INSTALL}")
    return {
        "source": str(file),
        "kind": "causal",
        "engine": ENGINE,
        "chat": bool(template),
        "thinking": True if "enable_thinking" in template else None,  # as in llama.cpp's own server
        "reasoning": next((markers for markers in _REASONING if markers[1] in template), None),
    }
