"""A trace: everything that one run recorded. Every picture is drawn from it."""

import gzip
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from playground.decoding.records.base import ModelInfo, Stats, Token
from playground.errors import PlaygroundError
from playground.runs.figures.csv_export import Row, csv_text
from playground.runs.figures.digest import Block, Span
from playground.runs.figures.look import one_line
from playground.runs.figures.notebook import MOST_STEPS, notebook_html, with_replay
from playground.runs.figures.replay import replay_html
from playground.runs.registry import KINDS
from playground.wording import count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FORMAT = 1

Step: TypeAlias = Any
"""One of a trace's `steps`. Each kind has its own record for it."""


@dataclass(frozen=True)
class Written:
    """One of a run's texts, token by token, in the form that a comparison takes from any decoder."""

    tokens: list[str]
    logprobs: list[float]
    whole: bool
    """Whether the text reached its own end, and was not cut off."""
    denoised: bool = False
    """If so, the text includes what was given, and `logprobs` holds the log of each token's confidence."""
    around: dict[int, str] = field(default_factory=dict)
    """The given text around a denoiser's gaps, by its place in `tokens`."""


class Trace(BaseModel):
    """What `playground.run` returns. `request` has every default filled in, so running it repeats the run."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1]
    request: Any
    model: ModelInfo | None
    source: list[Token] = []
    """What an encoder-decoder model's encoder read. `prompt` is then the decoder's start token."""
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
        """Write what the name's ending says. `playground.load` and the page can open the JSON, packed or not."""
        file = Path(path).expanduser()
        match file.suffix.lower() if file.suffix[1:2].isalpha() else "":  # "top-p 0.9" has no ending
            case "" | ".json" | ".jsonl" | ".txt" | ".trace":
                file.write_text(self.to_json() + "\n", encoding="utf-8")
            case ".gz":
                file.write_bytes(gzip.compress(self.to_json().encode() + b"\n"))
            case ".csv":
                file.write_text(self.to_csv(), encoding="utf-8-sig", newline="")
            case ".html":
                file.write_text(self.to_html(), encoding="utf-8")
            case ".svg":
                from playground.runs.figures.slide import slide_svg  # imported here, since it needs rich

                draw = KINDS[self.request.kind].slide if self.steps and self.outputs else None
                picture = slide_svg(draw(self) if draw else self.digest(), [*self.notices, headline(self)])
                file.write_text(picture, encoding="utf-8")
            case other:
                raise PlaygroundError(
                    f"A trace cannot be saved as {other}: end the name in .json, .csv, .html or .svg."
                )

    def to_csv(self) -> str:
        """The steps as a table in which no cell is a live formula."""
        return csv_text(self.table())

    def to_html(self) -> str:
        """One self-contained page that replays the run offline."""
        return replay_html([self.to_dict()])

    def figures(self) -> dict[str, "Figure"]:
        """The run's plotly figures, by name. A run that was stopped before it had a result has none."""
        if not self.steps or not self.outputs:
            return {}
        drawn = {name: draw(self) for name, draw in KINDS[self.request.kind].charts.items()}
        return {name: figure for name, figure in drawn.items() if figure is not None}

    def _repr_html_(self) -> str:
        blocks = list(self.digest())
        if len(self.steps) > MOST_STEPS:
            advice = 'This run is too long to explore here. trace.save("run.html") writes a page that shows it.'
            return notebook_html(headline(self), blocks, [*self.notices, advice])
        static = notebook_html(headline(self), blocks, self.notices)
        return with_replay(static, replay_html([self.to_dict()], in_notebook=True))

    def __repr__(self) -> str:
        return f"<Trace: {headline(self)}>"

    __str__ = __repr__

    # The rest is for a kind to fill in, and is no part of the public interface.

    PRINTS: ClassVar[str] = "for output in trace.outputs:\n    print(output.text)"
    """The lines with which "Show as code" prints the result."""
    WORTH_KEEPING: ClassVar[bool] = False
    """Whether a command that is stopped with Ctrl-C still shows the result so far."""

    @classmethod
    def prints(cls, request: Any) -> str:
        """`PRINTS`, unless the result depends on the request."""
        return cls.PRINTS

    @abstractmethod
    def check(self) -> None:
        """Refuse a stored trace whose parts do not fit together, with `coherence.require`."""

    @abstractmethod
    def table(self) -> Iterable[Row]:
        """The rows of its CSV, the header first."""

    @abstractmethod
    def digest(self) -> Iterable[Block]:
        """What a terminal and a notebook show."""

    @abstractmethod
    def chosen(self) -> list[Any]:
        """What a link compares with its sender's result. No floats or times: they differ from machine to machine."""

    def summary(self) -> Iterable[Row]:
        """The rows of a second CSV, with one for each decoder that was compared."""
        raise PlaygroundError(f"Only a comparison has a summary, and this trace's kind is {self.request.kind}.")

    def written(self, index: int) -> Written:
        """The text of `outputs[index]`. Each kind that can be one of a comparison's decoders has this."""
        raise NotImplementedError

    def progress(self, steps: Sequence[Step]) -> tuple[str, float | None] | None:
        """What these steps have done, and their share of the run. None if the job reports that itself."""
        return None

    def snapshot(self, steps: Sequence[Step]) -> list[Span]:
        """The result after these steps, if a terminal is to show a line for each."""
        return []

    def writes_one_text(self) -> bool:
        """Whether its steps are the `SampleStep`s of a single text, which a terminal writes as they come."""
        return False


def headline(trace: Trace) -> str:
    kind, stats = trace.request.kind, trace.stats
    facts = [f"{kind} on {one_line(trace.model.id)}" if trace.model else kind]
    if stats.new_tokens:
        facts.append(count(stats.new_tokens, "new token"))
    if getattr(trace.request, "seed", None) is not None:
        facts.append(f"seed {trace.request.seed}")
    if stats.latency_ms:  # A server's response was only opened.
        facts.append(f"{stats.latency_ms:,.0f} ms")
    if not trace.complete:
        facts.append("stopped")
    return ", ".join(facts)
