"""`playground check`: a student's stage or decoder against a built-in one, or a folder of them."""

import argparse
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import get_args

import psutil

from playground.errors import PlaygroundError
from playground.lessons.homework.exercises import AGAINST, require_exercise
from playground.lessons.homework.marking import mark
from playground.lessons.homework.report import Pair, Report, marks_csv
from playground.lessons.homework.ties import Ties
from playground.runs.figures.look import harmless
from playground.wording import count, percent

NO_SANDBOX = "This runs the students' code with your rights, and is no sandbox."
MAX_AT_ONCE = 4
MAX_ROWS = 12
BAR = 10


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.epilog = f"{NO_SANDBOX} The exit status is 0 if every file agrees, and 1 if any does not."
    parser.add_argument(
        "path", metavar="PATH", help="A Python file with a stage or a decoder, or a folder of such files."
    )
    parser.add_argument("--against", metavar="NAME", required=True, help=f"One of {', '.join(AGAINST)}.")
    parser.add_argument(
        "--ties",
        choices=get_args(Ties),
        default="either",
        help="With either, the default, a solution may split tied tokens, as textbooks do. With keep, it may not.",
    )
    parser.add_argument("--csv", metavar="FILE", help="Save the marks here. Left out, a folder's marks are printed.")


def execute(arguments: argparse.Namespace) -> int:
    require_exercise(arguments.against)
    path = Path(arguments.path).expanduser()
    if not path.exists():
        raise PlaygroundError(f"There is no file or folder {arguments.path!r}.")
    files = _handed_in(path) if path.is_dir() else {path.name: path}
    if arguments.csv:
        _save(arguments.csv, None)  # A refusal should not have to wait for the whole class.
    _remark(NO_SANDBOX)
    with _signals_as_ctrl_c():
        reports = _marked(files, arguments.against, arguments.ties, show_each=path.is_dir())
    agreed = sum(report.outcome == "agrees" for report in reports.values())
    if path.is_dir():
        _remark(f"Agreed with {arguments.against}: {agreed} of {count(len(reports), 'file')}.")
    else:
        print(harmless(_in_full(path.name, reports[path.name])))
    if arguments.csv:
        _save(arguments.csv, marks_csv(reports))
    elif path.is_dir():
        print(marks_csv(reports).replace("\r\n", "\n"), end="")
    return 0 if agreed == len(reports) else 1


def _handed_in(folder: Path) -> dict[str, Path]:
    """A course's site often gives each student a folder, so those are searched too."""
    found = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    shown = {
        name.as_posix(): path
        for name, path in found.items()
        if not any(part.startswith((".", "__")) for part in name.parts)  # .git, __pycache__, __MACOSX
    }
    files = {name: path for name, path in shown.items() if path.suffix.lower() == ".py"}
    if not files:
        raise PlaygroundError(f"The folder {str(folder)!r} holds no .py file.")
    if others := [name for name in shown if name not in files]:
        _remark(f"Not marked, since they are not .py files: {', '.join(others)}")
    return files


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """`kill`, or closing the terminal, would otherwise end Python at once, and leave the students' code running."""
    endings = [
        it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP") and signal.getsignal(it) == signal.SIG_DFL
    ]
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_DFL)


def _marked(files: dict[str, Path], against: str, ties: Ties, show_each: bool) -> dict[str, Report]:
    reports, stop = {}, Event()
    with ThreadPoolExecutor(min(MAX_AT_ONCE, psutil.cpu_count(logical=False) or 1)) as pool:
        marks = {name: pool.submit(mark, file, against, stop=stop, ties=ties) for name, file in files.items()}
        try:
            for name, future in marks.items():
                reports[name] = future.result()
                if show_each:
                    _remark(f"{name}: {reports[name].message}")
        finally:  # as after Ctrl+C
            stop.set()
            pool.shutdown(cancel_futures=True)
    return reports


def _save(file: str, marks: str | None) -> None:
    """A byte-order mark tells Excel that this is UTF-8. With no marks, it only tests that the file can be written."""
    try:
        with Path(file).expanduser().open("wb" if marks else "ab") as sheet:
            sheet.write(marks.encode("utf-8-sig", "backslashreplace") if marks else b"")
    except OSError as error:
        raise PlaygroundError(f"--csv: cannot write {file!r}: {error.strerror}.") from None


def _remark(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def _in_full(file: str, report: Report) -> str:
    parts = [report.message if report.message.startswith(file) else f"{file}: {report.message}"]
    if report.case:
        parts.append(f"It agrees on {report.agreed} of {report.cases} cases. The smallest that goes wrong:")
        parts[-1] += "".join(f"\n  {line}" for line in report.case.split("; "))
    if report.pairs:
        pairs = sorted(report.pairs, key=lambda pair: not pair.differs)[:MAX_ROWS]
        rows = map(_row, sorted(pairs, key=lambda pair: pair.token))
        head = f"  token  {'before':>8}  {'yours':>8}{'':{BAR + 1}} {'reference':>9}"
        parts.append("\n".join(row.rstrip() for row in (head, *rows)))
    if report.trees:
        parts.append(report.trees)
    if report.printed:
        parts.append(f"On that case your code printed:\n{report.printed.rstrip()}")
    return "\n\n".join(parts)


def _row(pair: Pair) -> str:
    arrow = "  <-" if pair.differs else ""
    return f"  {pair.token:>5}  {_share(pair.given):>8}  {_bar(pair.yours)}  {_bar(pair.reference)}{arrow}"


def _share(p: float | None) -> str:
    return "removed" if p is None else percent(p)


def _bar(p: float | None) -> str:
    return f"{_share(p):>8} {'#' * round(BAR * (p or 0)):{BAR}}"
