"""The `tally` kind: the loop of an `infill` run, many times over, with nothing written down but the results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from playground.decoding.denoise.frames import ends, gapped
from playground.engines.running.perfect import PerfectModel
from playground.engines.running.toy import taking_turns
from playground.errors import PlaygroundError
from playground.runs.kinds.denoise.job import InfillJob
from playground.runs.kinds.tally.records import Tally, TallyOutput, TextCount
from playground.runs.kinds.tally.request import Plan, TallyRequest
from playground.runs.kinds.tally.verdict import verdict
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import CountingModel, LoadedModel, Models
from playground.wording import count

LOGITS_AT_ONCE = 2**19
RUNS_AT_ONCE = 100
MOST_UNWRITTEN = 20


class TallyJob(Job[Tally]):
    def __init__(self, request: TallyRequest, models: Models, caller: Caller) -> None:
        self.request, self.loaded, self.caller = request, models["model"], caller
        if not self.loaded.texts:
            raise PlaygroundError(
                f"model {self.loaded.name} has no list of true texts to check against: give texts, or choose a model "
                "that playground train made."
            )
        first = InfillJob(request.plans()[0].request, models, caller)
        self.prompt, self.remarks = first.prompt, first.remarks
        self.first, self.truth = first, first.truth.given(first.shown(first.filled([]), {}))
        if not self.truth:
            raise PlaygroundError(
                "No true text has this length and the words that are given or pinned, so no run could be right. "
                "Change text, or remove the pins."
            )
        self._counts: list[list[TextCount]] = []

    def steps(self) -> Iterator[Tally]:
        plans = self.request.plans()
        if self.request.texts is None and not self.request.policies:
            with self._perfect() as perfect:
                yield self._tally(plans[0], perfect, 0, 1)
        for done, plan in enumerate(plans):
            yield self._tally(plan, self.loaded, done, len(plans))

    def outputs(self, steps: Sequence[Tally]) -> list[TallyOutput]:
        return [
            TallyOutput(
                **asdict(tally),
                texts=[] if self.request.policies else texts,
                verdict=verdict(tally, texts, len(self.truth)),
            )
            for tally, texts in zip(steps, self._counts, strict=False)
        ]

    def notices(self, steps: Sequence[Tally]) -> list[str]:
        if self.request.temperature == 1 or self.request.policies:
            return self.remarks
        return [
            *self.remarks,
            f"These runs were at temperature {self.request.temperature:g}, and the true probabilities are those at 1.",
        ]

    @contextmanager
    def _perfect(self) -> Iterator[LoadedModel]:
        """The perfect denoiser for the lines that the model learnt, in the model's own tokens."""
        truth, denoiser, (start, end) = self.first.truth, self.first.denoiser, ends(self.first.denoiser)
        texts = [[*start, *ids, *end] for ids in truth.tokens.values()]
        perfect = PerfectModel(texts, truth.weights.values(), denoiser.mask, self.loaded.model.vocab_size)
        model = CountingModel(perfect, lambda _: taking_turns(perfect, self.caller.cancelled), self.caller)
        with model.reservation:
            yield replace(self.loaded, name=None, model=model)

    def _tally(self, plan: Plan, loaded: LoadedModel, done: int, plans: int) -> Tally:
        job, times = InfillJob(plan.request, {"model": loaded}, self.caller), self.request.times
        at_once = min(RUNS_AT_ONCE, max(1, LOGITS_AT_ONCE // (plan.request.length() * loaded.model.vocab_size)))
        written, seeds, passes = Counter[tuple[int, ...]](), dict[tuple[int, ...], int](), 0
        for start in range(0, times, at_once):
            who = plan.request.policy.replace("_", " ") if self.request.policies else loaded.name or "perfect denoiser"
            self.caller.progress(f"{who}: {start:,} of {count(times, 'run')}", (done + start / times) / plans)
            batch = range(plan.request.seed + start, plan.request.seed + min(start + at_once, times))
            frames = [gapped(job.denoiser, job.given, job.layout.gaps, job.pins, seed) for seed in batch]
            passes += sum(bool(move.ranked) for move in job.denoiser.moves(frames))
            for frame in frames:
                filled = job.pins | {position: frame.ids[index] for position, index in frame.places.items()}
                ids = tuple(filled[position] for position in range(len(filled)))
                written[ids] += 1
                seeds.setdefault(ids, frame.seed)
        self._counts.append(texts := self._counted(job, written, seeds))
        valid = sum(it.runs for it in texts if it.truth)
        return Tally(loaded.name is None, plan.request.policy, plan.changes, times, valid, passes / times)

    def _counted(
        self, job: InfillJob, written: Counter[tuple[int, ...]], seeds: dict[tuple[int, ...], int]
    ) -> list[TextCount]:
        """The most often written first. Different tokens may spell the same text."""
        texts: dict[str, TextCount] = {}
        for ids, runs in written.items():
            text = " ".join(job.text_of(ids).split())
            texts.setdefault(text, TextCount(text, 0, self.truth.get(text, 0.0), seeds[ids])).runs += runs
        unwritten = sorted(self.truth.keys() - texts.keys(), key=lambda text: (-self.truth[text], text))
        missed = [TextCount(text, 0, self.truth[text], None) for text in unwritten[:MOST_UNWRITTEN]]
        return sorted([*texts.values(), *missed], key=lambda it: (-it.runs, -it.truth, it.text))
