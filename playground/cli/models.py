"""`playground models`: the catalogue, and what of it is on this machine."""

import argparse

from playground.cli.terminal import Screen
from playground.engines.loading.catalogue import catalogue
from playground.runs.figures.digest import Table


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    """It takes none."""


def execute(arguments: argparse.Namespace) -> int:
    listing = catalogue().listing()
    rows = [
        (it.name, it.kind, "yes" if it.downloaded else "no (gated)" if it.gated else "no", it.source, it.description)
        for it in listing
    ]
    Screen().show(Table("Models", ("name", "kind", "downloaded", "source", "description"), rows))
    if untested := [it.name for it in listing if it.untested]:
        Screen().show(f"Never run on their real weights: {', '.join(untested)}.")
    for problem in catalogue().problems:
        Screen(stderr=True).show(problem)
    return 0
