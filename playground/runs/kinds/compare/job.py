"""The `compare` kind: runs each decoder in turn, and measures what it wrote."""

import bisect
import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from playground.decoding.constraints.judge import Judge
from playground.decoding.context import shared_length
from playground.decoding.repetition import find_loop
from playground.decoding.text import distinct, perplexity
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError, within
from playground.runs.kinds.compare.records import Summary, Trial
from playground.runs.kinds.compare.request import CompareRequest, Plan
from playground.runs.kinds.text.request import TextRequest
from playground.runs.requests.parsing import parse
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models
from playground.runs.service.nested import ComparingJob
from playground.runs.trace import Trace, Written
from playground.wording import count


class CompareJob(ComparingJob[Trial]):
    def __init__(self, request: CompareRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, caller)
        self._fair_ends = [0]  # the numbers of steps at which the decoders can be compared
        self.request, self._first_constraint = request, next(map(Judge, request.constraints()), None)
        if request.judge:
            with within("judge"):
                judge = registry().find(request.judge, "causal", trusted=caller.trusted)
            if judge.kind == "encoder-decoder" and any(run.source() is None for run in request.runs.values()):
                raise PlaygroundError(
                    f"judge: {judge.name} is an encoder-decoder model, which needs a plain prompt in every run as its "
                    "source. Choose a causal model."
                )

    def steps(self) -> Iterator[Trial]:
        decoders = self.request.decoders()
        total = sum(map(self.request.repeats, decoders.values()))
        firsts: dict[tuple[int, int | None, int], Trial] = {}  # the first decoder's, by prompt, seed and sequence
        written = 0
        for done, plan in enumerate(self.request.plans()):
            self.announce(f"Run {done + 1} of {total}", done / total)
            trials = list(self._trials(plan, self.finished(plan.request)))
            written += len(trials)
            if plan.fair_end:
                self._fair_ends.append(written)
            for sequence, trial in enumerate(trials):
                dice = plan.prompt, trial.seed, sequence
                if plan.label == next(iter(decoders)):
                    firsts[dice] = trial
                else:
                    rival = firsts.get(dice) or next(it for it in firsts.values() if it.prompt == plan.prompt)
                    trial.first_difference = _first_difference(trial, rival)
                yield trial

    def _compared(self, steps: Sequence[Trial]) -> Sequence[Trial]:
        return steps[: max(end for end in self._fair_ends if end <= len(steps))]

    def outputs(self, steps: Sequence[Trial]) -> list[Summary]:
        trials = self._compared(steps)
        labels = dict.fromkeys(trial.label for trial in trials)
        return [_summary(label, [trial for trial in trials if trial.label == label]) for label in labels]

    def notices(self, steps: Sequence[Trial]) -> list[str]:
        notices = super().notices(steps)
        if len(judges := sorted({trial.judge for trial in steps if trial.judge})) > 1:
            names = ", ".join(judges)
            notices.append(f"Perplexities from different models ({names}) do not compare: each read its own text.")
        if extra := len(steps) - len(self._compared(steps)):
            notices.append(
                "The run was stopped, so the decoders are compared only on what all of them finished. "
                f"That leaves out {count(extra, 'text')}."
            )
        return notices

    def new_tokens(self, steps: Sequence[Trial], outputs: Sequence[Summary]) -> int:
        return sum(len(trial.token_ids) for trial in steps)

    def _trials(self, plan: Plan, trace: Trace) -> Iterator[Trial]:
        for index, output in enumerate(trace.outputs):
            written = trace.written(index)
            judge, measured = self._judged(trace, output.text, written)
            valid, why_invalid = self._verdict(output, written)
            yield Trial(
                label=plan.label,
                prompt=plan.prompt,
                seed=getattr(trace.request, "seed", None),
                text=output.text,
                token_ids=output.token_ids,
                tokens=written.tokens,
                logprobs=written.logprobs,
                finish_reason=output.finish_reason,
                score=getattr(output, "score", None),
                perplexity=measured,
                judge=judge,
                loop=find_loop(written.tokens),
                first_difference=None,
                forward_passes=trace.stats.forward_passes,
                sequences_read=trace.stats.sequences_read,
                latency_ms=trace.stats.latency_ms,
                around=written.around,
                valid=valid,
                why_invalid=why_invalid,
                from_source=bool(trace.source),
            )

    def _verdict(self, output: Any, written: Written) -> tuple[bool | None, str | None]:
        """A decoder with no constraint of its own is held to the comparison's first."""
        if written.denoised:
            return output.valid, None
        if not self._first_constraint:
            return None, None
        if output.valid is not None:
            return output.valid, output.why_invalid
        return self._first_constraint.verdict(output.text, written.whole)

    def _judged(self, trace: Trace, text: str, written: Written) -> tuple[str | None, float | None]:
        """A masked model has no perplexity of its own, so a causal one reads the whole of its text."""
        request, judge = trace.request, self.request.judge
        if not written.denoised and judge in (None, request.model):
            return request.model or "toy table", perplexity(written.logprobs)
        if not text.strip():
            return None, None
        context = {} if written.denoised else {"prompt": request.prompt, "messages": request.messages}
        # A translation begins with no space, and a causal judge reads it straight after the prompt.
        fields = {"model": judge, "text": text, "preset": "raw", "add_spaces": bool(trace.source)}
        reading = self.finished(parse(TextRequest.model_validate(fields | context)))
        return reading.request.model, reading.outputs[0].perplexity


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
