"""What a lesson can say about a run. Steps, positions and places count from 1, as they do on the page."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

from playground.decoding.beam.records import PathReport
from playground.decoding.choose.records import ChooseOutput
from playground.decoding.denoise.records import Cell, committed
from playground.decoding.records.sampling import Candidate, Choice, Note
from playground.decoding.search.records import WholeText
from playground.runs.kinds.tally.records import TextCount
from playground.runs.kinds.weigh.records import TextProbability
from playground.runs.trace import Trace
from playground.wording import decimal, percent, quoted

Value = bool | int | float | str
Item = TypeVar("Item")

SAMPLING = ("sample", "distribution")
DENOISING = ("infill", "continue")
WRITING = ("sample", "beam", "search", "speculate", *DENOISING)


class NotInRun(Exception):
    """The run does not hold what was asked about. The message is one sentence for the student."""


def plainly(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value:,.10g}".replace("-", "−")


def _decimals(places: int) -> Callable[[float], str]:
    return lambda value: decimal(value, places)


@dataclass(frozen=True)
class Measure:
    read: Callable[..., Value]
    show: Callable[[Any], str]
    """Writes the value as the page does."""


MEASURES: dict[str, dict[str, Measure]] = {
    kind: {} for kind in (*SAMPLING, *WRITING, "tally", "weigh", "choose", "detect")
}
"""By kind of run, then by name."""


def _measure(*kinds: str, name: str = "", show: Callable[[Any], str] = plainly) -> Callable[[Item], Item]:
    def register(read: Any) -> Any:
        for kind in kinds:
            MEASURES[kind][name or read.__name__] = Measure(read, show)
        return read

    return register


def _first(items: Iterable[Item], otherwise: str) -> Item:
    for item in items:
        return item
    raise NotInRun(otherwise)


def _nth(items: Sequence[Item], number: int, noun: str) -> Item:
    if not 1 <= number <= len(items):
        raise NotInRun(f"This run has no {noun} {number}.")
    return items[number - 1]


# One step of the sampler


def _choices(trace: Trace) -> list[Choice]:
    return [step.choice for step in trace.steps if step.sequence == trace.steps[0].sequence]


def _choice(trace: Trace, step: int) -> Choice:
    return _nth(_choices(trace), step, "token")


def _candidate(trace: Trace, token: str, step: int) -> Candidate:
    choice = _choice(trace, step)
    looked_up = [lookup.first for lookup in getattr(trace.outputs[0], "why_not", ()) if lookup.first]
    found = (it for it in (*choice.leaders, choice.token, *looked_up) if it.text == token)
    return _first(found, f"{quoted(token)} is not among the bars of this run.")


@_measure(*SAMPLING, show=percent)
def p(trace: Trace, token: str, step: int = 1) -> float:
    return _candidate(trace, token, step).p


@_measure(*SAMPLING, show=percent)
def final(trace: Trace, token: str, step: int = 1) -> float:
    return _candidate(trace, token, step).final


@_measure(*SAMPLING)
def best(trace: Trace, step: int = 1) -> str:
    return _choice(trace, step).leaders[0].text


@_measure(*SAMPLING, show=percent)
def best_p(trace: Trace, step: int = 1) -> float:
    return _choice(trace, step).leaders[0].p


@_measure(*SAMPLING)
def best_final(trace: Trace, step: int = 1) -> str:
    return max(_choice(trace, step).leaders, key=lambda leader: leader.final).text


@_measure(*SAMPLING, show=percent)
def others_p(trace: Trace, step: int = 1) -> float:
    return _choice(trace, step).tail


@_measure(*SAMPLING, show=percent)
def others_final(trace: Trace, step: int = 1) -> float:
    return _choice(trace, step).final_tail


@_measure(*SAMPLING)
def possible(trace: Trace, step: int = 1) -> int:
    return _choice(trace, step).possible


@_measure(*SAMPLING)
def kept(trace: Trace, step: int = 1) -> int:
    return _choice(trace, step).kept


@_measure(*SAMPLING, show=_decimals(1))
def entropy(trace: Trace, step: int = 1) -> float:
    return _choice(trace, step).entropy


@_measure(*SAMPLING)
def stages(trace: Trace) -> str:
    return ", ".join(row.label for row in _choice(trace, 1).funnel)


# A whole text


@_measure(*SAMPLING, *WRITING)
def prompt_tokens(trace: Trace) -> int:
    return len(trace.prompt)


@_measure(*SAMPLING, "beam", "search", "speculate", "weigh", "choose")
def prompt(trace: Trace) -> str:
    return trace.request.messages[-1].content if trace.request.messages else trace.request.prompt or ""


def _written(trace: Trace, place: int) -> Any:
    return _nth(trace.details.ranking if trace.request.kind == "beam" else trace.outputs, place, "text")


@_measure(*WRITING)
def text(trace: Trace, place: int = 1) -> str:
    return _written(trace, place).text.strip()


@_measure(*WRITING)
def length(trace: Trace, place: int = 1) -> int:
    return len(_written(trace, place).token_ids)


@_measure(*WRITING)
def cut_off(trace: Trace, place: int = 1) -> bool:
    return _written(trace, place).finish_reason == "length"


@_measure(*WRITING)
def times(trace: Trace, words: str) -> int:
    return text(trace).casefold().count(words.casefold())


@_measure("sample")
def loop_period(trace: Trace) -> int:
    return loop.period if (loop := _written(trace, 1).loop) else 0


@_measure("sample", name="token")
def sampled_token(trace: Trace, step: int) -> str:
    return _choice(trace, step).token.text


@_measure("sample", name="token_p", show=percent)
def sampled_token_p(trace: Trace, step: int) -> float:
    return _choice(trace, step).token.p


@_measure("sample")
def worst_rank(trace: Trace) -> int:
    return max((choice.rank for choice in _choices(trace)), default=0)


# The key-value cache, counted as assets/js/views/cache.js counts it


@_measure("sample")
def with_cache(trace: Trace) -> int:
    """The first pass computes the prompt, and each later one only the newest token."""
    return prompt_tokens(trace) + length(trace) - 1


@_measure("sample")
def without_cache(trace: Trace) -> int:
    return sum(prompt_tokens(trace) + written for written in range(length(trace)))


@_measure("sample", show=_decimals(1))
def cache_gain(trace: Trace) -> float:
    return without_cache(trace) / with_cache(trace)


# Constraints, guidance and mirostat


@_measure(*SAMPLING, show=percent)
def allowed(trace: Trace, step: int = 1) -> float:
    return allowance.mass if (allowance := _choice(trace, step).allowance) else 1.0


def _weighed(trace: Trace, choice: str) -> TextProbability:
    found = (output for output in trace.outputs if output.text == choice)
    return _first(found, f"{quoted(choice)} is not among the choices of this run. Spaces count.")


@_measure("weigh", show=percent)
def masked(trace: Trace, choice: str) -> float:
    return _weighed(trace, choice).masked


@_measure("weigh", show=percent)
def conditioned(trace: Trace, choice: str) -> float:
    return _weighed(trace, choice).conditioned


def _note(choice: Choice, stage: str) -> Note:
    if stage not in choice.notes:
        raise NotInRun(f"This run was made with {stage} off. Turn it back on, or press Start over.")
    return choice.notes[stage]


@_measure(*SAMPLING, show=percent)
def contrast(trace: Trace, token: str, step: int = 1) -> float:
    choice = _choice(trace, step)
    bars = zip(choice.leaders, _note(choice, "guidance").leaders["contrast"], strict=True)
    return _first((p for it, p in bars if it.text == token), f"{quoted(token)} is not among the bars of this run.")


@_measure("sample", show=_decimals(2))
def surprise(trace: Trace) -> float:
    return fmean(_note(choice, "mirostat").numbers["surprise"] for choice in _choices(trace))


@_measure("sample", show=_decimals(2))
def mu(trace: Trace, step: int) -> float:
    return _note(_choice(trace, step), "mirostat").state["mirostat_mu"]


# Beam search


@_measure("beam")
def texts(trace: Trace) -> int:
    return len(trace.details.ranking)


@_measure("beam")
def first_words(trace: Trace) -> int:
    return len({word for hypothesis in trace.details.ranking for word in hypothesis.text.split()[:1]})


@_measure("beam", name="sum", show=_decimals(2))
def total(trace: Trace, place: int = 1) -> float:
    return _written(trace, place).total


@_measure("beam", show=_decimals(3))
def score(trace: Trace, place: int = 1) -> float:
    return _written(trace, place).score


@_measure("beam", name="token")
def winning_token(trace: Trace, step: int) -> str:
    return _nth(_written(trace, 1).tokens, step, "step")


@_measure("beam", name="token_p", show=percent)
def winning_token_p(trace: Trace, step: int) -> float:
    return math.exp(_nth(_written(trace, 1).logprobs, step, "step"))


def _greedy(trace: Trace) -> PathReport:
    if not (trace.details.greedy and trace.details.greedy.totals):
        raise NotInRun("This run did not follow the greedy path.")
    return trace.details.greedy


@_measure("beam")
def greedy_text(trace: Trace) -> str:
    return _greedy(trace).text.strip()


@_measure("beam", show=_decimals(2))
def greedy_sum(trace: Trace) -> float:
    return _greedy(trace).totals[-1]


@_measure("beam")
def greedy_lost_at(trace: Trace) -> int:
    return 0 if (step := _greedy(trace).lost_at) is None else step + 1


# Whole texts


def _whole(trace: Trace, text: str) -> WholeText:
    found = (it for _, it in trace.named_texts() if it.text.strip() == text.strip())  # type: ignore[attr-defined]
    return _first(found, f"{quoted(text)} is not among the texts of this run.")


def _rival(trace: Trace, decoder: str) -> WholeText:
    return _first((it.best for it in trace.details.rivals if it.decoder == decoder), f"{decoder} found no text.")


def _sum_of(text: WholeText) -> float:
    return -math.inf if text.logprob is None else text.logprob


@_measure("search")
def proved(trace: Trace) -> bool:
    return trace.details.proved


@_measure("search", show=percent)
def probability(trace: Trace, text: str) -> float:
    return _whole(trace, text).probability


@_measure("search", show=_decimals(2))
def sum_of(trace: Trace, text: str) -> float:
    return _sum_of(_whole(trace, text))


@_measure("search")
def text_by(trace: Trace, decoder: str) -> str:
    return _rival(trace, decoder).text.strip()


@_measure("search", show=_decimals(2))
def sum_by(trace: Trace, decoder: str) -> float:
    return _sum_of(_rival(trace, decoder))


@_measure("search")
def text_temperature(trace: Trace) -> float:
    if trace.request.text_temperature is None:
        raise NotInRun("This run compares no temperatures. Under Two temperatures, tick Compare the two.")
    return trace.request.text_temperature


@_measure("search", show=percent)
def on_tokens(trace: Trace, text: str) -> float:
    text_temperature(trace)
    return _whole(trace, text).token_tempered or 0.0


@_measure("search", show=percent)
def on_texts(trace: Trace, text: str) -> float:
    text_temperature(trace)
    if (tempered := _whole(trace, text).tempered) is None:
        raise NotInRun("This run did not reach every text. Raise its Budget, or press Start over.")
    return tempered


# Denoising


def _cell(trace: Trace, position: int) -> Cell:
    found = (cell for cell in committed(trace.steps) if cell.position == position - 1)
    return _first(found, f"The model did not fill position {position} in this run.")


@_measure(*DENOISING)
def filled(trace: Trace) -> str:
    return "".join(cell.text for cell in sorted(committed(trace.steps), key=lambda cell: cell.position)).strip()


@_measure(*DENOISING, name="token")
def filled_token(trace: Trace, position: int) -> str:
    return _cell(trace, position).text


@_measure(*DENOISING, name="token_p", show=percent)
def filled_token_p(trace: Trace, position: int) -> float:
    return _cell(trace, position).confidence


@_measure(*DENOISING)
def steps_taken(trace: Trace) -> int:
    return len(trace.steps)


@_measure(*DENOISING)
def clashes(trace: Trace) -> int:
    together = len(committed(trace.steps)) > len(trace.steps)
    if together and not trace.request.check_clashes:
        raise NotInRun("This run has not been checked yet: press Check for clashes, below the heat map.")
    return sum(cell.recheck.clash for cell in committed(trace.steps) if cell.recheck)


@_measure("infill")
def wrong_at(trace: Trace) -> int:
    return 0 if (clash := trace.outputs[0].clash) is None or clash.step is None else clash.step + 1


@_measure("tally", show=percent)
def valid(trace: Trace) -> float:
    return trace.outputs[-1].valid / trace.request.times


@_measure("tally", show=percent)
def impossible(trace: Trace) -> float:
    return 1 - valid(trace)


def _counted(trace: Trace, text: str) -> TextCount:
    return _first((it for it in trace.outputs[-1].texts if it.text == text), f"No run wrote {quoted(text)}.")


@_measure("tally", show=percent)
def written(trace: Trace, text: str) -> float:
    return _counted(trace, text).runs / trace.request.times


@_measure("tally", show=percent)
def true_p(trace: Trace, text: str) -> float:
    return _counted(trace, text).truth


@_measure("tally", show=percent)
def best_true_p(trace: Trace) -> float:
    return round(max(it.truth for it in trace.outputs[-1].texts), 9)


@_measure("tally")
def masks(trace: Trace) -> int:
    return trace.request.length()


# Speculation


@_measure("speculate")
def rounds(trace: Trace) -> int:
    return len(trace.steps)


@_measure("speculate")
def guesses(trace: Trace) -> int:
    return trace.outputs[0].drafted


@_measure("speculate")
def guesses_kept(trace: Trace) -> int:
    return sum(trace.outputs[0].kept)


# Choosing among samples


def _rule(trace: Trace, rule: str) -> ChooseOutput:
    found = (output for output in trace.outputs if output.rule == rule)
    return _first(found, f"This run did not use the rule {rule}. Tick it under Rules and judge.")


@_measure("choose")
def winner(trace: Trace, rule: str) -> str:
    return _rule(trace, rule).text.strip()


@_measure("choose")
def votes(trace: Trace) -> int:
    vote = _rule(trace, "vote")
    return round((vote.scores[vote.winner] or 0) * len(vote.scores))


@_measure("choose")
def saying(trace: Trace, words: str) -> int:
    return sum(words.casefold() in text.casefold() for text in trace.details.texts)


# The watermark detector


@_measure("detect")
def green(trace: Trace) -> int:
    return trace.outputs[0].green


@_measure("detect")
def counted(trace: Trace) -> int:
    return trace.outputs[0].scored


@_measure("detect", show=_decimals(2))
def z(trace: Trace) -> float:
    return trace.outputs[0].z
