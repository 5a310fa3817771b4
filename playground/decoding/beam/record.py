"""Writes down each round of a search: every extension's fate, with the numbers that decided it."""

import math
from collections.abc import Sequence

import torch

from playground.decoding.beam.extensions import Beam, best_extensions
from playground.decoding.beam.records import BeamStep, Extension, Fate, Hypothesis
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import Round
from playground.decoding.beam.sentences import shortfall, sum_of
from playground.decoding.records.base import FinishReason
from playground.decoding.records.sampling import Allowance
from playground.decoding.stages.constraint import expectation
from playground.protocols import Ids, Tokenizer
from playground.wording import count, decimal, quoted

REPEAT = "Pruned as a repeat: a likelier beam has already written what this one must, in other tokens."


def valid_and_distinct(texts: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Under a constraint, the valid texts go first and each text is listed once. Otherwise the order stays."""
    firsts: dict[object, Hypothesis] = {}
    for text in sorted(texts, key=lambda text: text.valid is False):
        firsts.setdefault(id(text) if text.valid is None else text.text, text)
    return list(firsts.values())


class Recorder:
    def __init__(self, tokenizer: Tokenizer, prompt: Ids, rules: BeamRules, group: int = 0) -> None:
        self._tokenizer, self._prompt, self._rules, self._group = tokenizer, prompt, rules, group
        self._nodes: dict[Beam, int] = {}  # each live beam's place in the last step's extensions
        self._raw: dict[Beam, list[float]] = {}  # and the raw model's log-probabilities along it
        self._masses: dict[Beam, list[float]] = {}  # and what the constraint allowed at each step
        self._allowances: list[Allowance] = []  # for each of this round's parents
        self._finished: list[Hypothesis] = []
        self.ended = ""

    def record(self, round_: Round, first_node: int = 0) -> BeamStep:
        """`first_node` is the place of its first extension, if earlier groups' come before it in the step."""
        step, width = len(round_.parents[0].ids), self._rules.width
        going_on = round_.ranked[:width] if round_.ending == "length" else round_.kept
        cut = going_on[-1].merit if len(going_on) == width else None
        if cut is None and len(round_.ranked) == self._rules.shortlist:  # so many ended that they filled the shortlist
            cut = round_.ranked[-1].merit
        finish_cut = round_.ranked[width - 1].merit if len(round_.ranked) >= width else None
        record = BeamStep(step, [], cut, finish_cut, [])
        if constraint := self._rules.constraint:
            rows = zip(round_.logprobs.raw, round_.parents, strict=True)
            self._allowances = [constraint.allowance(row, [*self._prompt, *beam.ids]) for row, beam in rows]
            if not (self._group or self._finished or any(it.expected for it in self._allowances)):
                raise constraint.dead_end([*self._prompt, *round_.parents[0].ids])
        record.extensions = [self._ranked(round_, record, beam, rank) for rank, beam in enumerate(round_.ranked, 1)]
        passed_over = [beam for beam in round_.repeats if cut is None or beam.merit >= cut]
        record.extensions += [self._extension(round_, beam, None, "pruned", None, REPEAT) for beam in passed_over]
        record.extensions += self._blocked(round_, cut)
        if round_.ranked:  # otherwise the last step's beams are the best that there is
            self._nodes = {beam: first_node + round_.ranked.index(beam) for beam in round_.kept + round_.finished}
            self._raw = self._raw_along(round_, list(self._nodes))
            self._masses = {
                beam: [*self._masses.get(round_.parents[beam.parent], []), self._allowances[beam.parent].mass]
                for beam in (self._nodes if constraint else ())
            }
        for beam in round_.finished:
            record.finished.append(self._hypothesis(beam, "stop" if self._rules.ends(beam.ids) else "length"))
            del self._nodes[beam]
        if not round_.ranked and not self._finished:
            record.finished = [self._hypothesis(beam, "blocked") for beam in self._nodes]
        self._finished += record.finished
        self.ended = self._ending(round_)
        return record

    def ranking(self) -> list[Hypothesis]:
        """The finished texts, best first. A search that was stopped before any finished gives its live beams."""
        texts = self._finished or [self._hypothesis(beam, "cancelled") for beam in self._nodes]
        if self._rules.seed is not None:  # A text with a lower noisy sum may have finished, but it is no fair draw.
            return valid_and_distinct(sorted(texts, key=lambda text: -(text.noisy or 0.0))[: self._rules.width])
        return valid_and_distinct(sorted(texts, key=lambda text: -text.score))

    def _ranked(self, round_: Round, step: BeamStep, beam: Beam, rank: int) -> Extension:
        rules, stops, by_token = self._rules, self._rules.ends(beam.ids), beam.ids[-1] in self._rules.stop_ids
        fate: Fate = "kept" if beam in round_.kept else "finished" if beam in round_.finished else "pruned"
        margin, worth = None, sum_of(beam.total, self._adjusted(beam), rules)
        here = f" in group {self._group + 1}" if rules.groups > 1 else ""
        if fate == "kept":
            why = f"Kept: its {worth} is among the best {rules.width} that can go on{here}."
        elif fate == "finished":
            why = f"Finished{here}: {self._finish(beam)}. {self._result(beam)}"
        else:
            line = step.finish_cut if stops else step.cut
            assert line is not None, "nothing is pruned while there is room"
            margin = line - beam.merit
            ender = "a stop token" if by_token else "a finished text"
            rule = f"{ender} must rank in the first {rules.width}" if stops else f"there is room for {rules.width}"
            why = f"Pruned: it ranks {rank}{here}, and {rule}. Its {worth} is {shortfall(margin, line)}."
        return self._extension(round_, beam, rank, fate, margin, why)

    def _adjusted(self, beam: Beam) -> float | None:
        return beam.merit if beam.noise or beam.penalty else None

    def _finish(self, beam: Beam) -> str:
        rules = self._rules
        if beam.ids[-1] in rules.stop_ids:
            return "it ends in the stop token"
        if rules.stop_strings and (string := rules.written(self._tokenizer, self._prompt, beam.ids)[1]):
            return f"it completes the stop string {quoted(string)}"
        return "it matches, and nothing can be added" if rules.ends(beam.ids) else "it was cut off at the length limit"

    def _result(self, beam: Beam) -> str:
        if self._rules.seed is not None:
            drawn = f"A finished text is drawn if its noisy sum ends among the best {self._rules.width}."
            return f"It has a {sum_of(beam.total, beam.merit, self._rules)}. {drawn}"
        divisor = self._rules.divisor(len(beam.ids))
        score = f"Its score is {decimal(beam.total)} ÷ {divisor:.4g} = {decimal(beam.total / divisor, 3)}."
        if beam.penalty:
            return f"It was ranked by its {sum_of(beam.total, beam.merit, self._rules)}. {score}"
        return score

    def _blocked(self, round_: Round, cut: float | None) -> list[Extension]:
        """The blocked extensions that would otherwise have made the cut."""
        if not (self._rules.no_repeat_ngram_size or self._rules.constraint):
            return []
        blocked = round_.logprobs.unblocked.masked_fill(round_.logprobs.final.isfinite(), -math.inf)
        if cut is not None and self._rules.seed is not None:  # A blocked token gets no noise, so compare plain sums.
            cut = min(beam.total for beam in round_.kept + round_.finished)
        extensions = []
        for beam in best_extensions(round_.parents, blocked, self._rules.width):
            if cut is None or beam.total >= cut:
                why = f"Blocked: {self._block(beam)}. Its sum would be {decimal(beam.total)}."
                extensions.append(self._extension(round_, beam, None, "blocked", None, why))
        return extensions

    def _block(self, beam: Beam) -> str:
        constraint, size = self._rules.constraint, self._rules.no_repeat_ngram_size
        if constraint and not constraint.after(beam.ids[:-1]).allowed[beam.ids[-1]]:
            allowance = self._allowances[beam.parent]
            instead = f", and expected {expectation(allowance)}" if allowance.expected else ""
            return f"the {constraint.noun} forbids it{instead}"
        ngram = quoted("".join(map(self._tokenizer.label, [*self._prompt, *beam.ids][-size:])))
        return f"it would repeat {ngram}, already in the text"

    def _extension(
        self, round_: Round, beam: Beam, rank: int | None, fate: Fate, margin: float | None, why: str
    ) -> Extension:
        token, parent = beam.ids[-1], round_.parents[beam.parent]
        label, node = self._tokenizer.label(token), self._nodes.get(parent)
        numbers = beam.total - parent.total, beam.total, rank
        return Extension(token, label, node, *numbers, fate, margin, why, self._group, self._adjusted(beam))

    def _raw_along(self, round_: Round, beams: list[Beam]) -> dict[Beam, list[float]]:
        newest = torch.stack([round_.logprobs.raw[beam.parent, beam.ids[-1]] for beam in beams]).tolist()
        earlier = [self._raw.get(round_.parents[beam.parent], []) for beam in beams]
        return {beam: [*before, last] for beam, before, last in zip(beams, earlier, newest, strict=True)}

    def _hypothesis(self, beam: Beam, reason: FinishReason) -> Hypothesis:
        ids, divisor = list(beam.ids), self._rules.divisor(len(beam.ids))
        hypothesis = Hypothesis(
            text=self._rules.written(self._tokenizer, self._prompt, ids)[0],
            token_ids=ids,
            score=beam.total / divisor,
            total=beam.total,
            length=len(ids),
            divisor=divisor,
            finish_reason=reason,
            logprobs=self._raw[beam],
            tokens=list(map(self._tokenizer.label, ids)),
            node=self._nodes[beam],
            group=self._group,
            noisy=None if self._rules.seed is None else beam.merit,
        )
        return self._rules.constraint.judged(hypothesis, self._masses[beam]) if self._rules.constraint else hypothesis

    def _ending(self, round_: Round) -> str:
        match round_.ending:
            case "length":
                return "The search reached the length limit."
            case "enough":
                return f"The search stopped early, with {count(len(self.ranking()), 'text')} finished."
            case "hopeless" if self._rules.seed is not None:
                return "The search ended because no live beam had a higher noisy sum than the last draw."
            case "hopeless":
                return f"The search ended because no live beam could still enter the best {self._rules.width}."
            case "exhausted" if round_.repeats and not round_.ranked:
                return "The search ended when its live beams could only repeat a finished text."
            case "exhausted" if not round_.ranked:
                return "The search ended because every next token of every live beam was blocked."
            case "exhausted":
                return "The search ended because every extension that it ranked had come to its end."
        return ""
