"""`playground models`: the catalogue, and what of it is on this machine."""

import argparse

from playground.cli.terminal import Screen
from playground.engines import gguf
from playground.engines.gguf import ollama
from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.hub import is_downloaded
from playground.runs.figures.digest import Table


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    """It takes none."""


def execute(arguments: argparse.Namespace) -> int:
    entries = catalogue().entries.values()
    rows = []
    for it in entries:
        downloaded = "yes" if is_downloaded(it) else "no (gated)" if it.gated else "no"
        rows.append((it.name, it.kind, downloaded, it.source, it.description))
    Screen().show(Table("Models", ("name", "kind", "downloaded", "source", "description"), rows))
    if untested := [it.name for it in entries if it.untested]:
        Screen().show(f"Never run on their real weights: {', '.join(untested)}.")
    if names := [ollama.PREFIX + name for name in ollama.manifests()]:
        Screen().show(f"In Ollama's folder, for --model: {', '.join(names)}.")
    needs = "" if gguf.is_installed() else f", after `{gguf.INSTALL}`"
    Screen().show(f"--model also takes a hub id or a folder. It takes FILE.gguf and ollama:NAME too{needs}.")
    for problem in catalogue().problems:
        Screen(stderr=True).show(problem)
    return 0
