"""The folder that holds a trained denoiser."""

import json
from pathlib import Path

RECORD = "playground-train.json"
"""Marks the folder as one that `playground train` made, and holds the lines that the model learnt."""


def is_trained(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def texts(folder: Path) -> dict[str, int]:
    return json.loads((folder / RECORD).read_bytes())["texts"] if is_trained(folder) else {}
