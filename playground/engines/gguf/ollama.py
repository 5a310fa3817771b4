"""Finding the GGUF file behind one of Ollama's names, in Ollama's own folder. No server is asked."""

import json
import os
import re
from pathlib import Path

from playground.errors import PlaygroundError
from playground.wording import nearest

PREFIX = "ollama:"

_REGISTRY, _LIBRARY, _LATEST = "registry.ollama.ai/", "library/", ":latest"  # the parts that a name may leave out
_SERVICE_FOLDERS = ("/usr/share/ollama/.ollama/models", "/var/lib/ollama/.ollama/models", "/var/lib/ollama")
_LAYER = "application/vnd.ollama.image."


def manifests() -> dict[str, Path]:
    """Each model's list of files, by its shortest name."""
    chosen = os.environ.get("OLLAMA_MODELS")
    found: dict[str, Path] = {}
    for folder in [chosen] if chosen else ["~/.ollama/models", *_SERVICE_FOLDERS]:
        root = Path(folder).expanduser().absolute() / "manifests"
        try:
            for file in sorted(root.glob("*/*/*/[!.]*")):  # registry, user, model and tag
                found.setdefault(_shortest(f"{file.parent.relative_to(root).as_posix()}:{file.name}"), file)
        except PermissionError:  # a service's folder may be closed to this user
            continue
    return found


def find(name: str) -> Path:
    known = manifests()
    if (manifest := known.get(wanted := _shortest(name))) is None:
        if not known:
            raise PlaygroundError(
                "Ollama's folder holds no model, or cannot be read. Set OLLAMA_MODELS to that folder."
            )
        raise PlaygroundError(
            f"Ollama has no such model on this machine.{nearest(wanted, known, 0.5)} "
            f"Get it with `ollama pull`, or choose from: {', '.join(known)}."
        )
    try:
        layers = {layer["mediaType"]: layer["digest"] for layer in json.loads(manifest.read_bytes())["layers"] or ()}
    except (OSError, ValueError, KeyError, TypeError):
        raise PlaygroundError("Ollama's list of its files cannot be read. Get it again with `ollama pull`.") from None
    if _LAYER + "adapter" in layers:
        raise PlaygroundError("it has a LoRA adapter, which is not applied here. Merge that into one GGUF file.")
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest := str(layers.get(_LAYER + "model"))):
        raise PlaygroundError("Ollama keeps no GGUF file for it, as with a cloud model. Choose another.")
    return manifest.parents[4] / "blobs" / digest.replace(":", "-")


def _shortest(name: str) -> str:
    return name.lower().removeprefix(_REGISTRY).removeprefix(_LIBRARY).removesuffix(_LATEST)
