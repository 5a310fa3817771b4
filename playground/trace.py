"""A trace: everything that one run recorded. Every picture is drawn from it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

from playground import requests
from playground.records.base import ModelInfo, Stats, Token
from playground.records.beam import BeamDetails, BeamStep, Hypothesis
from playground.records.compare import Summary, Trial
from playground.records.denoise import DenoiseOutput, DenoiseStep, Layout
from playground.records.sampling import DistributionOutput, SampleOutput, SampleStep, ScoreOutput, TextOutput

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FORMAT = 1

Step = SampleStep | BeamStep | DenoiseStep | ScoreOutput | Trial


class Trace(BaseModel):
    """What `playground.run` returns. `request` has every default filled in, so running it repeats the run."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1]
    request: Any
    model: ModelInfo | None
    prompt: list[Token]
    outputs: list[Any]
    details: Any = None
    notices: list[str]
    stats: Stats
    complete: bool
    """False if the run was stopped part of the way."""
    steps: list[Any]

    def to_json(self) -> str:
        """One line of strict JSON."""
        return self.model_dump_json()

    def to_dict(self) -> dict[str, Any]:
        """The same, as plain lists and dicts."""
        return self.model_dump(mode="json")

    def save(self, path: str | Path) -> None:
        """Write the trace as JSON, which `playground.load` and the page can open."""
        Path(path).expanduser().write_text(self.to_json() + "\n", encoding="utf-8")

    # What follows is drawn from a trace by modules that import this one, so each is imported when it is called.

    def to_csv(self) -> str:
        """The steps as a table in which no cell is a live formula."""
        from playground.storage.csv_export import to_csv

        return to_csv(self)

    def to_html(self) -> str:
        """One self-contained page that replays the run offline."""
        from playground.figures.replay import replay_html

        return replay_html([self])

    def figures(self) -> dict[str, "Figure"]:
        """The run's plotly figures, by name."""
        from playground.figures.charts import charts

        return charts(self)

    def _repr_html_(self) -> str:
        from playground.figures.notebook import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        from playground.figures.digest import headline

        return f"<Trace: {headline(self)}>"

    __str__ = __repr__


class SampleTrace(Trace):
    request: requests.SampleRequest
    outputs: list[SampleOutput]
    details: None = None
    steps: list[SampleStep]


class DistributionTrace(Trace):
    request: requests.DistributionRequest
    outputs: list[DistributionOutput]
    details: None = None
    steps: list[SampleStep]


class TextTrace(Trace):
    request: requests.TextRequest
    outputs: list[TextOutput]
    details: None = None
    steps: list[SampleStep]


class BeamTrace(Trace):
    request: requests.BeamRequest
    outputs: list[Hypothesis]
    details: BeamDetails
    steps: list[BeamStep]


class InfillTrace(Trace):
    request: requests.InfillRequest
    outputs: list[DenoiseOutput]
    details: Layout
    steps: list[DenoiseStep]


class ContinueTrace(Trace):
    request: requests.ContinueRequest
    outputs: list[DenoiseOutput]
    details: Layout
    steps: list[DenoiseStep]


class ScoreTrace(Trace):
    request: requests.ScoreRequest
    outputs: list[ScoreOutput]
    details: None = None
    steps: list[ScoreOutput]


class CompareTrace(Trace):
    request: requests.CompareRequest
    outputs: list[Summary]
    details: None = None
    steps: list[Trial]


TRACES: dict[str, type[Trace]] = {
    "sample": SampleTrace,
    "distribution": DistributionTrace,
    "text": TextTrace,
    "beam": BeamTrace,
    "infill": InfillTrace,
    "continue": ContinueTrace,
    "score": ScoreTrace,
    "compare": CompareTrace,
}
