"""What a check found, and the sheet of marks for a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from playground.runs.figures.csv_export import csv_text

Outcome = Literal["agrees", "differs", "borrowed", "error", "crash", "timeout"]

REPORT_FILE, STACK_FILE = "report.json", "stack.txt"
"""What the process that checks a file leaves behind."""


@dataclass(frozen=True)
class Pair:
    """One token's probabilities at the step that differs. None means removed."""

    token: int
    given: float | None
    yours: float | None
    reference: float | None
    differs: bool
    """One of the two kept it, and the other did not."""


@dataclass(frozen=True)
class Report:
    against: str
    outcome: Outcome
    message: str
    stage: str = ""
    agreed: int = 0
    """On how many of the cases."""
    cases: int = 0
    case: str = ""
    """The smallest case that went wrong."""
    pairs: tuple[Pair, ...] = ()
    printed: str = ""
    """What the student's code printed on that case."""
    trees: str = ""
    """For a decoder: what it and the reference looked at on that case, side by side."""


def marks_csv(reports: Mapping[str, Report]) -> str:
    """A row for each file."""
    header = ("file", "mark", "outcome", "stage", "cases_agreed", "cases", "message", "case")
    rows = [
        (file, int(it.outcome == "agrees"), it.outcome, it.stage, it.agreed, it.cases, it.message, it.case)
        for file, it in reports.items()
    ]
    return csv_text([header, *rows])
