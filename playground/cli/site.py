"""`playground site`: the course as static files."""

import argparse
import time
from pathlib import Path
from urllib.parse import urlsplit

from playground.cli.progress import ProgressLine
from playground.errors import PlaygroundError
from playground.settings import settings, variable
from playground.wording import count


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="A new or empty folder, or one that this command wrote.")
    parser.add_argument("--lessons", nargs="+", default=[], metavar="ID", help="Left out, every lesson.")
    parser.add_argument("--no-examples", action="store_true", help="Give each tab only the run that it opens with.")
    meaning = f"A live playground to link to, for whatever needs a model. Left out, {variable('public_url')}."
    parser.add_argument("--playground", metavar="ADDRESS", help=meaning)


def execute(arguments: argparse.Namespace) -> int:
    address = _address(arguments.playground or settings().public_url)
    folder, started = Path(arguments.folder).expanduser(), time.perf_counter()
    from playground.site.build import build  # imported here, so that a refusal does not wait for torch

    try:
        with ProgressLine("site") as progress:
            examples = not arguments.no_examples
            built = build(folder, arguments.lessons, examples=examples, playground=address, progress=progress.report)
    except OSError as error:
        raise PlaygroundError(f"Cannot write the site to {arguments.folder!r}: {error.strerror}.") from None
    seconds = time.perf_counter() - started
    print(f"Made {count(built.recorded, 'recording')} and kept {built.kept:,}, in {seconds:.0f} s.")
    print(f"To see the site: python -m http.server --bind 127.0.0.1 --directory {arguments.folder}")
    return 0


def _address(given: str) -> str | None:
    try:
        parts = urlsplit(given)
        if not given or (parts.scheme in ("http", "https") and parts.hostname):
            return parts._replace(fragment="").geturl() or None
    except ValueError:
        pass
    raise PlaygroundError("--playground must be a web address, such as https://huggingface.co/spaces/NAME/SPACE.")
