"""The `beam` kind."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from playground.decoding.beam.extensions import best_extensions
from playground.decoding.beam.groups import diverse_search
from playground.decoding.beam.paths import GreedyShadow, Outcome, Path, follow
from playground.decoding.beam.record import Recorder
from playground.decoding.beam.record_groups import GroupRecorder
from playground.decoding.beam.records import BeamDetails, BeamStep, Hypothesis, PathReport
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import search
from playground.decoding.beam.stochastic import Noise
from playground.decoding.beam.stops import StopStrings
from playground.decoding.context import SlidingWindow
from playground.decoding.spacing import spaced_after, without_prompt
from playground.errors import PlaygroundError
from playground.protocols import LanguageModel
from playground.runs.kinds.beam.request import BeamRequest
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import after_healed, constrained
from playground.runs.service.job import Job
from playground.runs.service.models import LoadedModel, Models
from playground.runs.service.prompts import continuation, prompt_of
from playground.wording import count, decimal


class BeamJob(Job[BeamStep]):
    def __init__(self, request: BeamRequest, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        self.request, self.tokenizer = request, loaded.tokenizer
        self.input, constraint = constrained(request, loaded, prompt_of(loaded, request.context), loaded.stop_ids)
        if constraint:  # Without its stop token, half a translation would outscore the whole.
            constraint.waits_for_stop = bool(loaded.source)
        self.prompt = loaded.tokens(self.input.ids)
        self.model = SlidingWindow(loaded.model, self.input.head)
        loaded.model.expected_tokens = len(self.input.ids) + (request.beam_width + 1) * request.max_new_tokens
        strings = StopStrings(request.stop, self.tokenizer, self.input.ids, self.input.taken_back)
        self.rules = BeamRules(
            width=request.beam_width // request.beam_groups,
            max_new_tokens=request.max_new_tokens,
            stop_ids=loaded.stop_ids,
            length_penalty=request.length_penalty,
            repetition_penalty=request.repetition_penalty,
            no_repeat_ngram_size=request.no_repeat_ngram_size,
            early_stopping=request.early_stopping,
            gnmt=request.scoring == "gnmt",
            constraint=constraint,
            stop_strings=strings if request.stop else None,
            groups=request.beam_groups,
            diversity_penalty=request.diversity_penalty,
        )
        if request.stochastic:  # Dividing by length, or stopping early, would favour some texts over their probability.
            self.rules = replace(self.rules, seed=request.seed, length_penalty=0, early_stopping=False)
        self.recorder = (GroupRecorder if request.beam_groups > 1 else Recorder)(
            self.tokenizer, self.input.ids, self.rules
        )
        text, self.began_with_prompt = request.why_not, False
        if text and request.add_spaces and (before := loaded.continued(request.prompt or "")):
            rest = without_prompt(before, text)
            text, self.began_with_prompt = spaced_after(before, rest), rest != text
        self.asked = self._tokens_of(text, loaded) if text else []
        self.greedy: PathReport | None = None
        self.why_not: PathReport | None = None

    def steps(self) -> Iterator[BeamStep]:
        prompt, steps = self.input.ids, []
        shadow = GreedyShadow(self.model, prompt, self.rules) if self.request.greedy else None
        for step in self._search(shadow or self.model):
            steps.append(step)
            yield step
        if not (ranking := self.recorder.ranking()):
            raise PlaygroundError("no_repeat_ngram_size blocks every possible first token: raise it, or set it to 0.")
        outcome = Outcome(self.tokenizer, prompt, self.rules, steps, ranking)
        if shadow:
            self.greedy = outcome.report(shadow.finish())
        if self.asked:
            self.why_not = self._why_not(outcome)

    def _search(self, model: LanguageModel) -> Iterator[BeamStep]:
        prompt, rules = self.input.ids, self.rules
        if isinstance(self.recorder, GroupRecorder):
            return map(self.recorder.record, diverse_search(model, prompt, rules))
        best = best_extensions if rules.seed is None else Noise(rules.seed).best_extensions
        return map(self.recorder.record, search(model, prompt, rules, best))

    def outputs(self, steps: Sequence[BeamStep]) -> list[Hypothesis]:
        return self.recorder.ranking()[: self.request.num_return_sequences]

    def details(self) -> BeamDetails:
        return BeamDetails(self.recorder.ended, self.recorder.ranking(), self.greedy, self.why_not)

    def notices(self, steps: Sequence[BeamStep]) -> list[str]:
        notices = [*self.input.notices, *self.model.notices()]
        if steps and all(extension.fate == "blocked" for extension in steps[-1].extensions):
            notices.append("Every next token was blocked, so this is the best result so far.")
        if self.recorder.ended and (found := len(self.outputs(steps))) < self.request.num_return_sequences:
            notices.append(f"The search finished only {count(found, 'text')}.")
        if self.rules.groups > 1 and not self.rules.diversity_penalty:
            notices.append("With a diversity penalty of 0, every group makes the same search.")
        if self.began_with_prompt:
            notices.append(
                "Your text begins with the prompt, so only the rest of it was scored. "
                "To ask about a continuation that repeats the prompt, type a space before it."
            )
        if self.why_not and self.why_not.shortened:
            first = count(self.rules.max_new_tokens, "token")
            notices.append(f"Your text is longer than the length limit, so only its first {first} could be scored.")
        return notices

    def _tokens_of(self, text: str, loaded: LoadedModel) -> list[int]:
        """The search cannot change the prompt's last token, so a text that would merge with it is tokenised alone."""
        prompt, tokens = continuation(loaded, self.request.context, text, "why_not")
        tokens = after_healed(self.tokenizer, self.input, prompt.ids, tokens, text)
        stops = [at for at, token in enumerate(tokens) if token in self.rules.stop_ids]
        return tokens[: stops[0] + 1] if stops else tokens

    def _until_stop_string(self, tokens: list[int]) -> list[int] | None:
        """The start of a text that goes on past a stop string, where no search would."""
        strings, sizes = self.rules.stop_strings, range(1, min(len(tokens), self.rules.max_new_tokens + 1))
        return next((tokens[:size] for size in sizes if strings and strings.ends(tokens[:size])), None)

    def _why_not(self, outcome: Outcome) -> PathReport:
        """In the search's own tokens, unless the tokenizer's split of the text does better."""
        own = outcome.own_split(self.asked)
        report = self._answer(outcome, own)
        if own != self.asked and report.verdict not in ("won", "drawn"):
            as_typed = self._answer(outcome, self.asked)
            report = as_typed if as_typed.verdict in ("won", "drawn", "search_error") else report
        if self._until_stop_string(self.asked):
            return replace(report, why=f"Your text holds a stop string, so this is about its start. {report.why}")
        return report

    def _answer(self, outcome: Outcome, tokens: list[int]) -> PathReport:
        """A short text may be meant as a whole answer or as the start of one, so try it with a stop token too."""
        walk = partial(follow, self.model, self.input.ids, rules=self.rules)
        tokens = self._until_stop_string(tokens) or tokens
        typed = tokens[: self.rules.max_new_tokens]
        if Path(typed).complete(self.rules) or not self.rules.stop_ids:
            return replace(outcome.report(walk(typed)), shortened=typed != tokens)
        finished = [text.token_ids for text in outcome.ranking]
        written = [ids for ids in finished if ids[:-1] == typed and ids[-1] in self.rules.stop_ids]
        endings = map(walk, written[:1] or [[*typed, stop] for stop in self.rules.stop_ids])
        path = max(endings, key=lambda path: (len(path.totals), path.totals[-1:]))
        ended, begun = outcome.report(path), outcome.report(path.first(len(typed)))
        if ended.score is None:
            return begun
        likely_to_stop = path.totals[-1] - path.totals[-2] > math.log(0.5)
        whole = self.request.messages or likely_to_stop or written
        if ended.verdict in ("won", "drawn", "search_error") or (whole and begun.verdict not in ("won", "drawn")):
            return ended
        measure = "its sum would be" if self.request.stochastic else "it would score"
        if_ended = f"Ended here with a stop token, {measure} {decimal(ended.score, 3)}."
        return replace(begun, why=f"{begun.why} {if_ended}")
