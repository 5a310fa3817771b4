"""A trace's steps as CSV. Write it as "utf-8-sig" if Excel is to open it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from playground.errors import PlaygroundError
from playground.records.sampling import Candidate
from playground.requests import Message
from playground.trace import BeamTrace, CompareTrace, DistributionTrace, SampleTrace, ScoreTrace, TextTrace, Trace

Row = Sequence[str | float | None]

# Spreadsheets skip blanks and invisible characters before a formula, and take full-width signs for ASCII ones.
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*[=+\-@＝＋－＠]")
_ODDS = ("token_id", "token", "model_probability", "probability_after_knobs", "removed_by")


def to_csv(trace: Trace) -> str:
    match trace:
        case SampleTrace() | TextTrace():
            return _written(_tokens(trace))
        case DistributionTrace():
            return _written(_distribution(trace))
        case BeamTrace():
            return _written(_extensions(trace))
        case ScoreTrace():
            return _written(_scores(trace))
        case CompareTrace():
            return _written(_trials(trace))
    return _written(_cells(trace))


def summary_csv(trace: Trace) -> str:
    """A comparison's table: a row for each decoder."""
    if not isinstance(trace, CompareTrace):
        raise PlaygroundError(f"Only a comparison has a summary, and this trace's kind is {trace.request.kind}.")
    distinct = ("distinct_1", "distinct_2", "distinct_3")
    header = ("decoder", "texts", "perplexity", *distinct, "loop_rate", "forward_passes", "latency_ms")
    body = [
        (row.label, row.texts, row.perplexity, *row.distinct, row.loop_rate, row.forward_passes, row.latency_ms)
        for row in trace.outputs
    ]
    return _written([header, *body])


def _written(rows: Iterable[Row]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return sheet.getvalue()


def _inert(cell: str | float | None) -> str | float | None:
    if isinstance(cell, bool):
        return int(cell)
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _odds(token: Candidate) -> Row:
    return token.id, token.text, token.p, token.final, token.removed_by


def _tokens(trace: SampleTrace | TextTrace) -> Iterator[Row]:
    yield "sequence", "step", *_ODDS, "logprob", "rank", "entropy_bits", "stop_probability", "kept", "dart", "forced"
    for step in sorted(trace.steps, key=lambda step: step.sequence):
        it = step.choice
        measures = it.logprob, it.rank, it.entropy, it.stop_p, it.kept, it.dart, it.forced
        yield step.sequence, step.step, *_odds(it.token), *measures


def _distribution(trace: DistributionTrace) -> Iterator[Row]:
    yield "rank", *_ODDS, "logit", "drawn", "why"
    for output, step in zip(trace.outputs, trace.steps, strict=False):
        tokens = {token.id: token for token in output.explained}
        tokens |= {word.first.id: word.first for word in output.why_not if word.first}
        for token in sorted(tokens.values(), key=lambda token: token.rank):
            yield token.rank, *_odds(token), token.logit, token.id == step.choice.token.id, token.why


def _extensions(trace: BeamTrace) -> Iterator[Row]:
    yield "step", "node", "parent", "token_id", "token", "logprob", "total", "rank", "fate", "margin", "why"
    for step in trace.steps:
        for node, it in enumerate(step.extensions):
            yield step.step, node, it.parent, it.id, it.text, it.logprob, it.total, it.rank, it.fate, it.margin, it.why


def _cells(trace: Trace) -> Iterator[Row]:
    yield "block", "step", "position", "token_id", "token", "confidence", "entropy_bits", "rank", "committed", "why"
    for step in trace.steps:
        for it in step.cells:
            measures = it.confidence, it.entropy, it.rank, it.committed, it.why
            yield step.block, step.step, it.position, it.id, it.text, *measures


def _scores(trace: ScoreTrace) -> Iterator[Row]:
    candidates = trace.request.candidates
    yield "context", *candidates
    for index, row in enumerate(trace.steps):
        yield _transcript(trace.request.contexts[index]), *(row.probabilities[name] for name in candidates)


def _transcript(context: str | list[Message]) -> str:
    return context if isinstance(context, str) else "\n".join(f"{turn.role}: {turn.content}" for turn in context)


def _trials(trace: CompareTrace) -> Iterator[Row]:
    measures = ("finish_reason", "score", "perplexity", "judge", "first_difference", "forward_passes", "latency_ms")
    yield "decoder", "prompt", "seed", "text", "tokens", "loop_start", "loop_period", *measures
    decoders = trace.request.decoders()
    for trial in trace.steps:
        own = getattr(decoders[trial.label], "context", None) or getattr(decoders[trial.label], "prompt", None)
        prompt = trace.request.prompts[trial.prompt] if trace.request.prompts else _transcript(own or "")
        loop = (trial.loop.start, trial.loop.period) if trial.loop else (None, None)
        values = (getattr(trial, name) for name in measures)
        yield trial.label, prompt, trial.seed, trial.text, len(trial.token_ids), *loop, *values
