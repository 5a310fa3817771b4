"""The `decided` kind: reads a reply, continues it from the places that the search asks for, and counts the answers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from playground.decoding.choose.answers import answer_of, is_settled
from playground.decoding.context import SlidingWindow, shared_length
from playground.decoding.continuations import Continued, Continuer
from playground.decoding.dice import dart
from playground.decoding.records.base import TokenProbability
from playground.decoding.records.sampling import SampleStep
from playground.errors import PlaygroundError
from playground.runs.kinds.decided import findings
from playground.runs.kinds.decided.records import Batch, Continuation, Decision, Finding, StudiedReply
from playground.runs.kinds.decided.request import DecidedRequest
from playground.runs.kinds.decided.search import Search
from playground.runs.kinds.sample.job import SampleJob
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models, check_ids
from playground.wording import count

A_STEP = 12  # continuations
DOING = {
    "survey": "Continuing from along the reply",
    "closer": "Looking closer where the shares change",
    "test": "Testing on fresh continuations",
    "rivals": "Following the rivals",
}


def continuing_seed(seed: int) -> int:
    """On the reply's own dice, a continuation would only write the reply again."""
    return int(dart(seed, "continuations") * 2**53)


class DecidedJob(Job[Batch]):
    def __init__(self, request: DecidedRequest, models: Models, caller: Caller) -> None:
        self.request, self.loaded, self._progress = request, models["model"], caller.progress
        check_ids(self.loaded.model.vocab_size, generated=request.generated)
        self.sampling = job = SampleJob(request.sampling(), models, replace(caller, recall=False))
        self.loaded.model.expected_tokens += (request.at_once() - 1) * request.max_new_tokens
        self.prompt, self._is_settled = job.prompt, partial(is_settled, part=request.answer)

        caller.progress("Reading the reply", None)
        self.read = self._read()
        caller.progress("", None)
        tokens, text = [it.choice.token for it in self.read], "".join(it.text for it in self.read)
        self.cut_off = self.read[-1].finish_reason == "length"
        finished = bool(self.read[-1].finish_reason) or self._is_settled(text)
        answer = answer_of(text, request.answer, self.cut_off) if finished else None
        shown = [TokenProbability(it.id, it.text, it.p) for it in tokens]
        self.reply = StudiedReply(shown, text, answer, finished, stops=tokens[-1].id in job.stop_ids)
        self.search = Search([it.id for it in tokens], [it.final for it in tokens], answer, request.continuations)
        self.searched = False

        # Nobody will ask about these rows of logits, so they go past the cache of rows.
        self.model = SlidingWindow(self.loaded.model, job.input.head)
        settings = replace(job.settings, n=request.at_once(), seed=continuing_seed(request.seed))
        self.continuer = Continuer(
            self.model, self.loaded.tokenizer, job.input.ids, job.sampler_of(request), settings, self._is_settled
        )

    def _read(self) -> list[SampleStep]:
        """The reply, as far as its answer can still change."""
        steps, text, given = [], "", len(self.request.generated)
        try:
            for step in islice(self.sampling.steps(), given or None):
                steps.append(step)
                if self._is_settled(text := text + step.text):
                    return steps
        except PlaygroundError as error:
            if str(error).startswith("force: "):
                raise PlaygroundError(f"generated: {str(error).removeprefix('force: ')}") from None
            raise
        if len(steps) < given:
            raise PlaygroundError(
                f"generated goes on after the reply's end: keep its first {count(len(steps), 'token')}."
            )
        return steps

    def steps(self) -> Iterator[Batch]:
        if self._plain_case():
            return
        for purpose, beginnings in self.search.rounds():
            written = map(self._counted, self.continuer.continued(beginnings))
            for _ in range(0, len(beginnings), A_STEP):
                self._progress(DOING[purpose], len(self.search.seen) / self.request.continuations)
                batch = list(islice(written, A_STEP))
                self.search.seen += batch
                yield Batch(purpose, batch, findings.points(self.search.seen, self.reply))
        self.searched = True

    def _counted(self, written: Continued) -> Continuation:
        follows, cut_off = shared_length(written.ids, self.search.reply), written.finish_reason == "length"
        rival = written.ids[follows] if follows < len(self.search.reply) else None
        answer = answer_of(written.text, self.request.answer, cut_off)
        return Continuation(len(written.given), follows, len(written.ids), rival, answer, written.text, cut_off)

    def _plain_case(self) -> tuple[Finding, str] | None:
        """What can be said with no continuation at all."""
        request = self.request
        other_dice = 0 < request.xtc_probability < 1 or request.stages  # Another roll may leave other tokens.
        if not other_dice and all(it.choice.kept == 1 and it.choice.token.final > 0 for it in self.read):
            return "no_rivals", findings.NO_RIVALS
        if self.reply.finished and self.reply.answer is None:
            return "no_answer", findings.why_no_answer(request.answer, self.cut_off)
        return None

    def outputs(self, steps: Sequence[Batch]) -> list[Decision]:
        points, search = steps[-1].points if steps else [], self.search
        if not self.searched:
            finding, verdict = self._plain_case() or ("stopped", findings.STOPPED)
            return [Decision(finding, verdict, None, points, [], [])]
        step = next((rise.start for rise in search.confirmed()), None)
        paths = [] if step is None else findings.paths(search, step, self.loaded.tokenizer.label)
        return [Decision(*findings.verdict(search, self.reply), step, points, search.checks, paths)]

    def details(self) -> StudiedReply:
        return self.reply

    def notices(self, steps: Sequence[Batch]) -> list[str]:
        notices = [*self.sampling.notices(self.read), *self.model.notices()]
        cut_off = sum(it.cut_off for step in steps for it in step.continuations)
        if cut_off and self.request.answer == "last_number":
            notices.append(
                f"The length limit cut off {count(cut_off, 'continuation')}. "
                "Such a text has not come to its last number, so it counts as no answer."
            )
        return notices

    def repeatable(self, request: Request) -> Request:
        generated = self.request.generated or self.search.reply
        return self.sampling.repeatable(request).model_copy(update={"generated": generated})
