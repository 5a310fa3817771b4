"""The `compare` kind: runs each decoder in turn, and measures what it wrote."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from playground.decoding.constraints.validity import matches
from playground.decoding.context import shared_length
from playground.decoding.denoise.records import Layout, committed
from playground.decoding.text import distinct, find_loop, perplexity
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.runs.kinds.beam.trace import BeamTrace
from playground.runs.kinds.compare.records import Summary, Trial
from playground.runs.kinds.compare.request import CompareRequest, Plan
from playground.runs.kinds.denoise.request import Denoising
from playground.runs.kinds.denoise.trace import ContinueTrace, InfillTrace
from playground.runs.kinds.text.request import TextRequest
from playground.runs.requests.parsing import parse
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models
from playground.runs.service.nested import NestedJob
from playground.runs.trace import Trace

AROUND = 40  # characters of given text on each side of a gap


class Written(NamedTuple):
    tokens: list[str]
    logprobs: list[float]


class CompareJob(NestedJob[Trial]):
    def __init__(self, request: CompareRequest, models: Models, caller: Caller) -> None:
        super().__init__(request.decoders().values(), caller)
        self.request, self._rules = request, request.constraints()
        if request.judge:
            try:
                judge = registry().find(request.judge, "causal", trusted=caller.trusted)
            except PlaygroundError as error:
                raise PlaygroundError(f"judge: {error}") from None
            if judge.kind == "encoder-decoder" and any(run.source() is None for run in request.runs.values()):
                raise PlaygroundError(
                    f"judge: {judge.name} is an encoder-decoder model, which needs a plain prompt in every run as its "
                    "source. Choose a causal model."
                )

    def steps(self) -> Iterator[Trial]:
        decoders = self.request.decoders()
        total = sum(map(self.request.repeats, decoders.values()))
        firsts: dict[tuple[int, int | None, int], Trial] = {}  # the first decoder's, by prompt, seed and sequence
        for done, plan in enumerate(self.request.plans()):
            self.announce(f"Run {done + 1} of {total}", done / total)
            for sequence, trial in enumerate(self._trials(plan, self.finished(plan.request))):
                dice = plan.prompt, trial.seed, sequence
                if plan.label == next(iter(decoders)):
                    firsts[dice] = trial
                else:
                    rival = firsts.get(dice) or next(it for it in firsts.values() if it.prompt == plan.prompt)
                    trial.first_difference = _first_difference(trial, rival)
                yield trial

    def outputs(self, steps: Sequence[Trial]) -> list[Summary]:
        return [_summary(label, list(trials)) for label, trials in itertools.groupby(steps, lambda trial: trial.label)]

    def notices(self, steps: Sequence[Trial]) -> list[str]:
        judges = sorted({trial.judge for trial in steps if trial.judge})
        if len(judges) <= 1:
            return super().notices(steps)
        unlike = f"Perplexities from different models ({', '.join(judges)}) do not compare: each read its own text."
        return [*super().notices(steps), unlike]

    def new_tokens(self, steps: Sequence[Trial]) -> int:
        return sum(len(trial.token_ids) for trial in steps)

    def _trials(self, plan: Plan, trace: Trace) -> Iterator[Trial]:
        for index, output in enumerate(trace.outputs):
            tokens, logprobs = _written(trace, index)
            judge, measured = self._judged(trace, output.text, logprobs)
            yield Trial(
                label=plan.label,
                prompt=plan.prompt,
                seed=getattr(trace.request, "seed", None),
                text=output.text,
                token_ids=output.token_ids,
                tokens=tokens,
                logprobs=logprobs,
                finish_reason=output.finish_reason,
                score=getattr(output, "score", None),
                perplexity=measured,
                judge=judge,
                loop=find_loop(output.token_ids),
                first_difference=None,
                forward_passes=trace.stats.forward_passes,
                sequences_read=trace.stats.sequences_read,
                latency_ms=trace.stats.latency_ms,
                around=_around(trace.details) if isinstance(trace, InfillTrace | ContinueTrace) else {},
                valid=self._valid(trace, output),
                from_source=bool(trace.source),
            )

    def _valid(self, trace: Trace, output: Any) -> bool | None:
        if not self._rules or isinstance(trace.request, Denoising):
            return None
        if output.valid is not None:
            return bool(output.valid)
        ended = output.finish_reason == "stop" or isinstance(trace.request, TextRequest)
        return ended and matches(self._rules[0], output.text)

    def _judged(self, trace: Trace, text: str, logprobs: list[float]) -> tuple[str | None, float | None]:
        """A masked model has no perplexity of its own, so a causal one reads the whole of its text."""
        request, judge = trace.request, self.request.judge
        if not isinstance(request, Denoising) and judge in (None, request.model):
            return request.model or "toy table", perplexity(logprobs)
        if not text.strip():
            return None, None
        context = {} if isinstance(request, Denoising) else {"prompt": request.prompt, "messages": request.messages}
        # A translation begins with no space, and a causal judge reads it straight after the prompt.
        fields = {"model": judge, "text": text, "preset": "raw", "add_spaces": bool(trace.source)}
        reading = self.finished(parse(TextRequest.model_validate(fields | context)))
        return reading.request.model, reading.outputs[0].perplexity


def _written(trace: Trace, index: int) -> Written:
    output = trace.outputs[index]
    if isinstance(trace, BeamTrace):
        return Written(output.tokens, output.logprobs)
    if isinstance(trace, InfillTrace | ContinueTrace):
        known = {position: (token.text, 0.0) for position, token in trace.details.pins.items()}
        known |= {it.position: (it.text, math.log(max(it.confidence, 1e-45))) for it in committed(trace.steps)}
        filled = [known[position] for position in range(len(output.token_ids))]
        return Written([text for text, _ in filled], [logprob for _, logprob in filled])
    return Written([step.choice.token.text for step in trace.steps if step.sequence == index], output.logprobs)


def _around(layout: Layout) -> dict[int, str]:
    around = {}
    for place, text in zip(itertools.accumulate(layout.gaps, initial=0), layout.given, strict=True):
        start = text[:AROUND] if place else ""
        end = text[-AROUND:] if place < sum(layout.gaps) else ""
        if text:
            around[place] = text if len(text) <= len(start + end) else f"{start}…{end}"
    return around


def _first_difference(trial: Trial, rival: Trial) -> int | None:
    """Compared by characters, since two models may split the same text into different tokens."""
    ours, theirs = "".join(trial.tokens), "".join(rival.tokens)
    if ours == theirs:
        return None
    same = shared_length(ours, theirs)
    return bisect.bisect_right(list(itertools.accumulate(map(len, trial.tokens))), same)


def _summary(label: str, trials: list[Trial]) -> Summary:
    logprobs = [-math.log(trial.perplexity) for trial in trials if trial.perplexity for _ in trial.token_ids]
    shares = [[share for trial in trials if (share := distinct(trial.token_ids, n))] for n in (1, 2, 3)]
    return Summary(
        label=label,
        texts=len(trials),
        perplexity=perplexity(logprobs),
        distinct=[fmean(each) if each else None for each in shares],
        loop_rate=fmean(trial.loop is not None for trial in trials),
        forward_passes=fmean(trial.forward_passes for trial in trials),
        latency_ms=fmean(trial.latency_ms for trial in trials),
        valid=None if trials[0].valid is None else fmean(bool(trial.valid) for trial in trials),
    )
