"""What a trace says, as tinted passages and small tables. The terminal and the notebook both show this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from playground.figures.look import one_line, shortened
from playground.records.base import Token
from playground.records.denoise import DenoiseStep, Layout, committed
from playground.records.sampling import SampleStep
from playground.requests import Message
from playground.trace import (
    BeamTrace,
    CompareTrace,
    ContinueTrace,
    DistributionTrace,
    InfillTrace,
    SampleTrace,
    ScoreTrace,
    TextTrace,
    Trace,
)
from playground.wording import count, percent

MASK = " ___"
SURPRISES = 5
_ENDINGS = {"stop": "", "length": "cut off", "cancelled": "stopped", "blocked": "blocked"}


class Span(NamedTuple):
    text: str
    p: float | None = None
    """None for text that was given rather than chosen."""


Cell = str | Span


@dataclass
class Passage:
    title: str
    spans: list[Span]


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Passage | Table | str
"""A string is a remark."""


def headline(trace: Trace) -> str:
    stats, model = trace.stats, f" on {one_line(trace.model.id)}" if trace.model else ""
    facts = [trace.request.kind + model]
    facts += [count(stats.new_tokens, "new token")] * bool(stats.new_tokens)
    facts += [f"seed {trace.request.seed}"] if hasattr(trace.request, "seed") else []
    return ", ".join([*facts, f"{stats.latency_ms:,.0f} ms", *["stopped"] * (not trace.complete)])


def digest(trace: Trace) -> list[Block]:
    match trace:
        case SampleTrace() | TextTrace():
            return [*_texts(trace), *_surprises(trace)]
        case DistributionTrace():
            return list(_distribution(trace))
        case BeamTrace():
            return list(_beams(trace))
        case InfillTrace() | ContinueTrace():
            return list(_denoised(trace))
        case ScoreTrace():
            return [_scores(trace)]
        case CompareTrace():
            return list(_comparison(trace))
    raise TypeError(f"no digest of {type(trace).__name__}")


def step_span(step: SampleStep) -> Span:
    return Span(step.text, step.choice.token.p)


def sentence(layout: Layout, steps: Sequence[DenoiseStep], end: int | None = None) -> list[Span]:
    """The text after these steps, with a mask at each position that is still open. It stops at position `end`."""
    known = {position: Span(token.text) for position, token in layout.pins.items()}
    known |= {it.position: Span(it.text, it.confidence) for it in committed(steps)}
    spans, start = [Span(layout.given[0])], 0
    for gap, after in zip(layout.gaps, layout.given[1:], strict=True):
        positions = range(start, start + gap if end is None else min(start + gap, end))
        spans += [*(known.get(position, Span(MASK)) for position in positions), Span(after)]
        start += gap
    return spans


def last_words(context: str | list[Message]) -> str:
    return context if isinstance(context, str) else context[-1].content


def _quoted(text: str) -> str:
    return f'"{one_line(text)}"'


def _share(p: float) -> Span:
    return Span(percent(p), p)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.2f}"


def _texts(trace: SampleTrace | TextTrace) -> Iterator[Passage]:
    several = trace.request.sequences() > 1
    for sequence in sorted({step.sequence for step in trace.steps}):
        steps = [step for step in trace.steps if step.sequence == sequence]
        if reasoning := [Span(step.reasoning, step.choice.token.p) for step in steps if step.reasoning]:
            yield Passage("Reasoning", reasoning)
        title = f"Text {sequence + 1}" if several else "Answer" if reasoning else ""
        yield Passage(title, [Span(trace.request.prompt or ""), *map(step_span, steps)])


def _surprises(trace: SampleTrace | TextTrace) -> Iterator[Block]:
    for index, output in enumerate(trace.outputs):
        facts = [count(len(output.token_ids), "token")]
        facts += [f"perplexity {_number(output.perplexity)}"] * (output.perplexity is not None)
        facts += [_ENDINGS[output.finish_reason]] * (isinstance(trace, SampleTrace) and output.finish_reason != "stop")
        facts += [f"loops every {output.loop.period} from step {output.loop.start + 1}"] if output.loop else []
        yield f"Text {index + 1}: " * (len(trace.outputs) > 1) + ", ".join(facts) + "."
    if trace.steps and trace.request.sequences() == 1:
        rows: list[list[Cell]] = []
        for step in sorted(trace.steps, key=lambda step: step.choice.token.p)[:SURPRISES]:
            token = step.choice.token
            odds: list[Cell] = [_share(token.p), _share(token.final), one_line(token.removed_by or "")]
            rows.append([str(step.step + 1), _quoted(token.text), *odds])
        yield Table("The least likely tokens", ("step", "token", "model", "after the knobs", "removed by"), rows)


def _distribution(trace: DistributionTrace) -> Iterator[Block]:
    for step, output in zip(trace.steps, trace.outputs, strict=False):
        choice = step.choice
        shown = {token.id: token for token in [*choice.leaders, *output.explained]}.values()
        rows: list[list[Cell]] = [
            [_quoted(it.text), _share(it.p), _share(it.final), one_line(it.removed_by or "")] for it in shown
        ]
        if choice.possible > len(shown):
            tail, final = max(0.0, 1 - sum(it.p for it in shown)), max(0.0, 1 - sum(it.final for it in shown))
            kept_here = sum(it.final > 0 for it in shown)
            rows.append(["all other tokens", _share(tail), _share(final if choice.kept > kept_here else 0.0), ""])
        yield Table("The next token", ("token", "model", "after the knobs", "removed by"), rows)
        if stages := [[one_line(row.label), f"{row.kept:,}", percent(row.mass)] for row in choice.funnel]:
            yield Table(f"From {count(choice.possible, 'token')}", ("stage", "tokens kept", "mass kept"), stages)
        yield f"The dart, at {choice.dart:.3f}, hits {_quoted(choice.token.text)}."
        for word in output.why_not:
            yield f"Why not {_quoted(word.word)}? {_first_of(word.tokens)}{word.first.why if word.first else ''}"
        if hits := [[_quoted(it.text), f"{output.counts[it.id]:,}"] for it in shown if output.counts.get(it.id)]:
            yield Table(count(trace.request.draws, "draw"), ("token", "hits"), hits)


def _first_of(tokens: Sequence[Token]) -> str:
    if len(tokens) > 1:
        return f"It is {len(tokens)} tokens, and the first is {_quoted(tokens[0].text)}. "
    return "" if tokens else "The model has no such token."


def _beams(trace: BeamTrace) -> Iterator[Block]:
    rows = [
        [str(rank), f"{it.score:.3f}", f"{it.total:.2f}", str(it.length), _quoted(it.text), _ENDINGS[it.finish_reason]]
        for rank, it in enumerate(trace.details.ranking, 1)
    ]
    yield Table("Finished texts, best first", ("rank", "score", "sum", "length", "text", ""), rows)
    yield trace.details.ended
    for name, path in (("Greedy gives", trace.details.greedy), ("You asked about", trace.details.why_not)):
        if path:
            yield f"{name} {_quoted(path.text)}. {path.why}"


def _denoised(trace: InfillTrace | ContinueTrace) -> Iterator[Block]:
    for output in trace.outputs:
        ended = isinstance(trace, ContinueTrace) and output.finish_reason == "stop"
        spans = sentence(trace.details, trace.steps, len(output.token_ids) - ended)
        # A token that holds half a character spells out its bytes, so then only the whole text reads well.
        yield Passage("", spans if "".join(span.text for span in spans) == output.text else [Span(output.text)])
        ending = ", cut off" if output.finish_reason == "length" else ""
        yield f"{count(len(output.token_ids), 'token')} in {count(len(trace.steps), 'step')}{ending}."


def _scores(trace: ScoreTrace) -> Table:
    candidates, contexts = trace.request.candidates, trace.request.contexts
    if len(contexts) == 1 and trace.steps:
        shares, logprobs = trace.steps[0].probabilities, trace.steps[0].logprobs
        ranked = sorted(candidates, key=lambda name: -shares[name])
        rows: list[list[Cell]] = [[_quoted(name), _share(shares[name]), f"{logprobs[name]:.2f}"] for name in ranked]
        return Table(f"After {_quoted(shortened(last_words(contexts[0]), 200))}", ("candidate", "share", "sum"), rows)
    rows = [
        [_quoted(shortened(last_words(contexts[index]), 60)), *(_share(row.probabilities[it]) for it in candidates)]
        for index, row in enumerate(trace.steps)
    ]
    return Table("Each candidate's share", ("context", *map(_quoted, candidates)), rows)


def _comparison(trace: CompareTrace) -> Iterator[Block]:
    rows = []
    for it in trace.outputs:
        pairs = "" if it.distinct[1] is None else percent(it.distinct[1])
        rows.append([one_line(it.label), str(it.texts), _number(it.perplexity), pairs, percent(it.loop_rate)])
    yield Table("Decoders", ("decoder", "texts", "perplexity", "distinct 2-grams", "loop rate"), rows)
    firsts = {trial.label: trial.text for trial in reversed(trace.steps)}
    texts = [[one_line(label), _quoted(firsts[label])] for label in dict.fromkeys(it.label for it in trace.steps)]
    yield Table("The first text of each", ("decoder", "text"), texts)
