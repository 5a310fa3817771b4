"""The kinds of request. Each folder in `kinds/` names its kinds in its `__init__.py`, and that is all the registration.

A kind's parts are imported at their first use: `playground --help` must not wait for pydantic, opening a trace for
torch, or a run for plotly. For the same reason, a folder's `__init__.py` and `records.py` import none of the three.
"""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    name: str
    summary: str
    """One line for `playground --help`."""
    package: str

    @property
    def tabs(self) -> list[str]:
        """`TABS` in the folder's `__init__.py`: the tabs of the page that can open a link to it."""
        return importlib.import_module(self.package).TABS

    @property
    def request(self) -> Any:
        """A subclass of `Request`, such as `BeamRequest` in beam/request.py."""
        return self._part("request", f"{self.name.title()}Request")

    @property
    def trace(self) -> Any:
        """A subclass of `Trace`, such as `BeamTrace` in beam/trace.py."""
        return self._part("trace", f"{self.name.title()}Trace")

    @property
    def job(self) -> Any:
        """A subclass of `Job`, such as `BeamJob` in beam/job.py."""
        return self._part("job", f"{self.name.title()}Job")

    @property
    def charts(self) -> Any:
        """`CHARTS` in charts.py: the functions that draw a trace, by name, with the main figure first."""
        return self._part("charts", "CHARTS")

    @property
    def slide(self) -> Any:
        """`slide` in charts.py, which gives the parts of an SVG picture. None if the trace's digest will do."""
        return getattr(importlib.import_module(f"{self.package}.charts"), "slide", None)

    def _part(self, file: str, name: str) -> Any:
        return getattr(importlib.import_module(f"{self.package}.{file}"), name)


def discover() -> dict[str, Kind]:
    kinds = importlib.import_module("playground.runs.kinds")
    packages = [f"{kinds.__name__}.{folder.name}" for folder in pkgutil.iter_modules(kinds.__path__)]
    named = [(name, summary, it) for it in packages for name, summary in importlib.import_module(it).KINDS.items()]
    return {name: Kind(name, summary, package) for name, summary, package in sorted(named)}


KINDS = discover()
