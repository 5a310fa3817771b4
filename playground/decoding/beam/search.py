"""Beam search: extend every live text by every token, keep the best few, and set finished ones aside."""

import heapq
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from playground.decoding.beam.extensions import Beam, best_extensions
from playground.decoding.beam.repeats import DEPTH, without_repeats
from playground.decoding.beam.scoring import BeamRules, Logprobs
from playground.protocols import Ids, LanguageModel

Ending = Literal["length", "enough", "hopeless", "exhausted"]
Ranker = Callable[[Sequence[Beam], Tensor, int], list[Beam]]


@dataclass(frozen=True)
class Round:
    """One step of the search."""

    parents: list[Beam]
    logprobs: Logprobs
    ranked: list[Beam]
    kept: list[Beam]
    finished: list[Beam]
    ending: Ending | None
    repeats: list[Beam]


def search(model: LanguageModel, prompt: Ids, rules: BeamRules, best: Ranker = best_extensions) -> Iterator[Round]:
    live: list[Beam] = [Beam()]
    done: list[Beam] = []
    for length in range(1, rules.max_new_tokens + 1):
        texts = [[*prompt, *beam.ids] for beam in live]
        logprobs = rules.logprobs(model.logits(texts), texts)
        ranked = best(live, logprobs.final, rules.shortlist * (DEPTH if rules.has_rule else 1))
        ranked, repeats = without_repeats(ranked, done, rules)
        at_limit = length == rules.max_new_tokens
        ends = [beam for beam in ranked if at_limit or rules.ends(beam.ids)]
        finished = [beam for beam in ranked[: rules.width] if beam in ends]
        if at_limit and rules.has_rule and rules.seed is None:  # A text that is cut off must not crowd out a whole one.
            finished += [beam for beam in ranked[rules.width :] if rules.ends(beam.ids)]
        kept = [beam for beam in ranked if beam not in ends][: rules.width]
        done += finished
        ending = "length" if at_limit and ranked else _ending(kept, _best_scores(done, rules), length, rules)
        yield Round(live, logprobs, ranked, kept, finished, ending, repeats)
        if ending:
            return
        live = kept


def _best_scores(finished: Sequence[Beam], rules: BeamRules) -> list[float]:
    scores: dict[Hashable, float] = {}
    for beam in finished:
        if (result := rules.result(beam.ids)) is not None:
            score = (beam.total + beam.noise) / rules.divisor(len(beam.ids))
            scores[result] = max(score, scores.get(result, -math.inf))
    return heapq.nlargest(rules.width, scores.values())


def _ending(live: Sequence[Beam], scores: Sequence[float], length: int, rules: BeamRules) -> Ending | None:
    if not live:
        return "exhausted"
    if len(scores) < rules.width:
        return None
    if rules.early_stopping:
        return "enough"
    highest = max(beam.total + beam.noise for beam in live)
    return "hopeless" if rules.best_possible(highest, length) <= scores[-1] else None
