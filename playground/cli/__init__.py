"""The command line. A command imports what it needs when it runs, so `--help` and `doctor` need little."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from playground.cli import own_stages
from playground.errors import PlaygroundError
from playground.runs.registry import KINDS
from playground.wording import nearest

REFUSED, INTERRUPTED, BROKEN_PIPE = 2, 130, 141

COMMANDS = {
    "serve": ("serve", "Serve the page."),
    "run": ("batch", "Run JSON requests from a file, and print one line of JSON for each."),
    "open": ("opening", "Explain another server's response from its log-probabilities, or show a saved trace."),
    **{kind.name: ("single", kind.summary) for kind in KINDS.values()},
    "train": ("train", "Train a small denoiser on the lines of a text file."),
    "check": ("check", "Check a student's stage or decoder, or a folder of them, against a built-in one."),
    "starters": ("starters", "Write the starter files for that homework into a folder."),
    "site": ("site", "Write the course as a static site, which needs no server."),
    "models": ("models", "List the models in the catalogue."),
    "doctor": ("doctor", "Check the device and the back ends."),
}
"""Each command's module, which has `add_arguments(parser, command)` and `execute(arguments)`, and its summary."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PlaygroundError(
            f"{message if message.endswith(tuple('.?')) else message + '.'} See `{self.prog} --help`."
        )


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except PlaygroundError as error:
        message = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(error))
        print(f"playground: {message}", file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return BROKEN_PIPE
    return status


def _dispatch(argv: list[str]) -> int:
    parser = _Parser("playground", description="See how a language model chooses its words.")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)
        parser.print_help()
        return 0
    command, own = importlib.import_module(f"playground.cli.{COMMANDS[argv[0]][0]}"), commands.choices[argv[0]]
    command.add_arguments(own, argv[0])
    own_stages.add_file_flag(own)
    arguments, unknown = own.parse_known_args(argv[1:])
    if unknown:
        hint = nearest(unknown[0].partition("=")[0], re.findall(r"--[\w-]+", own.format_help()), 0.6)
        own.error(f"{unknown[0]!r} is not an option.{hint}")
    own_stages.use_file(arguments.stages_file, keeps_running=argv[0] == "serve")
    return int(command.execute(arguments))
