"""Checks that the indices of a stored trace point at things that exist, since pictures follow them blindly."""

from collections import Counter
from collections.abc import Iterable

from playground.errors import PlaygroundError
from playground.records.beam import BeamStep, Hypothesis
from playground.records.sampling import Choice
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

ROUNDING = 1e-3


def check_coherence(trace: Trace) -> None:
    _require(not trace.complete or bool(trace.outputs), "outputs is empty, though the run is marked complete")
    match trace:
        case SampleTrace() | TextTrace():
            _check_sequences(trace)
        case DistributionTrace():
            _check_distribution(trace)
        case BeamTrace():
            _check_tree(trace)
        case InfillTrace() | ContinueTrace():
            _check_positions(trace)
        case ScoreTrace():
            _check_scores(trace)
        case CompareTrace():
            _check_trials(trace)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise PlaygroundError(f"This trace is damaged: {fault}.")


def _check_probabilities(values: Iterable[float], where: str) -> None:
    _require(all(-ROUNDING <= p <= 1 + ROUNDING for p in values), f"{where} holds a probability outside 0 to 1")


def _check_logprobs(values: Iterable[float], where: str) -> None:
    _require(all(value <= ROUNDING for value in values), f"{where} holds a log-probability above 0")


def _check_choice(choice: Choice, where: str) -> None:
    odds = [p for token in (choice.token, *choice.leaders) for p in (token.p, token.final)]
    _check_probabilities([*odds, choice.dart, choice.tail, choice.final_tail, choice.stop_p], where)


def _check_sequences(trace: SampleTrace | TextTrace) -> None:
    sequences, lengths = trace.request.sequences(), Counter[int]()
    for index, step in enumerate(trace.steps):
        _require(step.sequence < sequences, f"steps.{index}.sequence names a text that the run does not have")
        _require(step.step == lengths[step.sequence], f"steps.{index}.step is out of order")
        _check_choice(step.choice, f"steps.{index}")
        lengths[step.sequence] += 1
    _require(len(trace.outputs) in (0, sequences), "outputs does not have one entry for each text")
    for index, output in enumerate(trace.outputs):
        _require(len(output.token_ids) == lengths[index], f"outputs.{index} does not have one token for each step")
        _check_logprobs(output.logprobs, f"outputs.{index}")
        if loop := output.loop:
            _require(0 < loop.period <= lengths[index] - loop.start, f"outputs.{index}.loop lies outside the text")
        if isinstance(trace, TextTrace):
            _require(len(trace.outputs[index].removed_by) == lengths[index], "removed_by does not match the tokens")


def _check_distribution(trace: DistributionTrace) -> None:
    _require(len(trace.outputs) <= len(trace.steps) <= 1, "a distribution has one step and one output")
    for step in trace.steps:
        _check_choice(step.choice, "steps.0")
    for output in trace.outputs:
        _require(len(output.probs) == len(output.removed_by), "outputs.0.removed_by does not match probs")
        _require(len(output.curve.ranks) == len(output.curve.totals), "outputs.0.curve has ranks without totals")
        for token in [*output.explained, *(word.first for word in output.why_not if word.first)]:
            _require(len(token.after) == len(trace.steps[0].choice.funnel), "outputs.0 does not match the funnel")
            _check_probabilities([token.p, token.final], "outputs.0")


def _check_tree(trace: BeamTrace) -> None:
    for index, step in enumerate(trace.steps):
        _require(step.step == index, f"steps.{index}.step is out of order")
        parents = range(len(trace.steps[index - 1].extensions)) if index else [None]
        _require(all(node.parent in parents for node in step.extensions), f"steps.{index} names a missing parent")
        for text in step.finished:
            _check_hypothesis(text, trace.steps, f"steps.{index}.finished")
    for where, texts in (("outputs", trace.outputs), ("details.ranking", trace.details.ranking)):
        for text in texts:
            _check_hypothesis(text, trace.steps, where)
    for name, path in (("greedy", trace.details.greedy), ("why_not", trace.details.why_not)):
        if path:
            _require(len(path.totals) <= len(path.tokens), f"details.{name} has more totals than tokens")
            _require((path.lost_at or 0) <= len(trace.steps), f"details.{name}.lost_at names a missing step")


def _check_hypothesis(text: Hypothesis, steps: list[BeamStep], where: str) -> None:
    lengths = {text.length, len(text.token_ids), len(text.tokens), len(text.logprobs)}
    _require(len(lengths) == 1 and text.divisor > 0, f"{where} holds a text whose lengths disagree")
    found = 0 < text.length <= len(steps) and text.node < len(steps[text.length - 1].extensions)
    _require(found, f"{where} names a node that is not in the tree")
    _check_logprobs(text.logprobs, where)


def _check_positions(trace: InfillTrace | ContinueTrace) -> None:
    layout, size = trace.details, trace.request.length()
    fits = len(layout.given) == len(layout.gaps) + 1 and sum(layout.gaps) == size and all(layout.gaps)
    _require(fits, "details.gaps does not match the request")
    _require(all(position < size for position in layout.pins), "details.pins names a position outside the gaps")
    _require(len(trace.steps) <= size, "there are more steps than positions")
    masked = set(range(size)) - layout.pins.keys()
    for index, step in enumerate(trace.steps):
        positions = {cell.position for cell in step.cells}
        _require(
            len(positions) == len(step.cells) and positions <= masked, f"steps.{index} names a position not masked"
        )
        _require(max(step.block, step.step, step.remaining) <= size, f"steps.{index} counts past the last position")
        _check_probabilities((cell.confidence for cell in step.cells), f"steps.{index}")
        masked -= {cell.position for cell in step.cells if cell.committed}
    _require(len(trace.outputs) <= 1, "outputs holds more than one text")
    _require(all(len(output.token_ids) <= size for output in trace.outputs), "outputs.0 outgrows the gaps")


def _check_scores(trace: ScoreTrace) -> None:
    candidates = set(trace.request.candidates)
    for where, rows in (("steps", trace.steps), ("outputs", trace.outputs)):
        _require(len(rows) <= len(trace.request.contexts), f"{where} has more entries than there are contexts")
        for index, row in enumerate(rows):
            named = candidates == row.probabilities.keys() == row.logprobs.keys() == row.tokens.keys()
            _require(named, f"{where}.{index} does not match the request's candidates")
            _check_probabilities(row.probabilities.values(), f"{where}.{index}")


def _check_trials(trace: CompareTrace) -> None:
    labels = trace.request.decoders().keys()
    for index, trial in enumerate(trace.steps):
        _require(trial.label in labels, f"steps.{index}.label names no decoder")
        _require(trial.prompt < max(len(trace.request.prompts), 1), f"steps.{index}.prompt names no prompt")
        _require(len(trial.tokens) == len(trial.token_ids), f"steps.{index}.tokens does not match token_ids")
        _require((trial.first_difference or 0) <= len(trial.tokens), f"steps.{index}.first_difference is past the end")
        _check_logprobs(trial.logprobs, f"steps.{index}")
    for index, summary in enumerate(trace.outputs):
        _require(summary.label in labels and len(summary.distinct) == 3, f"outputs.{index} matches no decoder")
