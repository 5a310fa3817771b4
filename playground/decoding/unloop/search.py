"""Finds each knob's weakest setting that ends a loop.

A stronger setting can lead into a new loop where a weaker one did not. So there is no bisecting: each knob's settings
are tried in turn, from the weakest, until a text has no loop.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from playground.decoding.records.sampling import SampleStep
from playground.decoding.repetition import LoopWatch
from playground.decoding.unloop.records import RepeatKnob, Setting
from playground.decoding.unloop.rows import SharedRows
from playground.errors import PlaygroundError
from playground.protocols import Ids

Decode = Callable[[Mapping[str, Setting]], Iterator[SampleStep]]
"""Starts the run again, with these knobs changed."""


class Trial:
    """One text that is being written."""

    def __init__(self, decode: Decode, prompt: Ids, change: tuple[RepeatKnob, Setting] | None = None) -> None:
        self.change, self.ids = change, list(prompt)
        self.steps: list[SampleStep] = []
        self.error: str | None = None
        self.failed = self.over = False
        self._decoder, self._watch = decode({change[0]: change[1]} if change else {}), LoopWatch()

    def advance(self) -> None:
        try:
            step = next(self._decoder)
        except PlaygroundError as error:
            if self.change is None:
                raise
            self.error, self.failed, self.over = str(error), True, True
            return
        self.steps.append(step)
        self.ids.append(step.choice.token.id)
        self.failed = self._watch.loops_with(step.choice.token.text)  # and writing on could not undo that
        self.over = self.failed or step.finish_reason is not None


def search(
    rows: SharedRows, prompt: Ids, decode: Decode, grids: Mapping[RepeatKnob, Sequence[Setting]]
) -> Iterator[Trial]:
    """Yields a trial each time that it has advanced, the run's own text first. `decode` must read from `rows`."""
    own = Trial(decode, prompt)
    while not own.over:
        own.advance()
        yield own
    untried = {knob: iter(grid) for knob, grid in grids.items()}

    def next_trial(knob: RepeatKnob) -> list[Trial]:
        setting = next(untried[knob], None)
        return [] if setting is None else [Trial(decode, prompt, (knob, setting))]

    live = [trial for knob in grids for trial in next_trial(knob)] if own.failed else []
    while live:
        if not any(rows.has(trial.ids) for trial in live):
            rows.logits([trial.ids for trial in live])  # one pass serves all the knobs
        for trial in [trial for trial in live if rows.has(trial.ids)]:
            trial.advance()
            yield trial
            if trial.over:
                live.remove(trial)
                live += next_trial(trial.change[0]) if trial.change and trial.failed else []
