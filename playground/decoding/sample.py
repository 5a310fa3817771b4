"""Sampling: ask the model, run the knobs, throw a dart, append the token, and go round again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.detokenize import ReasoningBlock, Writer
from playground.decoding.records.base import FinishReason
from playground.decoding.records.sampling import Choice, SampleStep
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import History
from playground.errors import PlaygroundError
from playground.protocols import Ids, LanguageModel, Tokenizer
from playground.wording import quoted


@dataclass(frozen=True)
class SampleSettings:
    max_new_tokens: int
    n: int = 1
    seed: int = 0
    stop: Sequence[str] = ()
    force: Mapping[int, int] = field(default_factory=dict)
    reasoning: ReasoningBlock | None = None
    constraint: Constraint | None = None
    first: int = 0  # the number of the first text, which picks its dice


def sample(
    model: LanguageModel, tokenizer: Tokenizer, prompt: Ids, sampler: Sampler, settings: SampleSettings
) -> Iterator[SampleStep]:
    live = {sequence: list(prompt) for sequence in range(settings.first, settings.first + settings.n)}
    constraint = settings.constraint
    taken_back = constraint.taken_back if constraint else ()
    writers = {it: Writer(tokenizer, prompt, settings.stop, settings.reasoning, taken_back) for it in live}
    for step in range(settings.max_new_tokens):
        histories = [History(ids, len(prompt), settings.seed, sequence) for sequence, ids in live.items()]
        choices = sampler.choose_next(model, histories, settings.force.get(step))
        for sequence, choice in zip(list(live), choices, strict=True):
            token, writer = require_possible(choice, "force", step), writers[sequence]
            if constraint:
                require_allowed(choice, constraint, live[sequence])
            live[sequence].append(token)
            stops, at_limit = token in sampler.stop_ids, step == settings.max_new_tokens - 1
            ends = stops or (constraint is not None and constraint.at(live[sequence]).closed)
            piece = writer.push(None if stops else token, last=ends or at_limit)
            finish: FinishReason | None = "stop" if ends or writer.stopped else "length" if at_limit else None
            if finish:
                del live[sequence]
            yield SampleStep(sequence, step, choice, piece.text, piece.reasoning, finish)
        if not live:
            return


def require_possible(choice: Choice, field: str, step: int) -> int:
    """A token with probability 0, as a toy model has many, has no log-probability to record."""
    if choice.logprob is None:
        token = quoted(choice.token.text)
        if not choice.forced:
            raise PlaygroundError(f"stages: a stage brought back {token}, which the model gives no chance at all.")
        raise PlaygroundError(f"{field}: the model gives {token} no chance at all at step {step}. Use another token.")
    return choice.token.id


def require_allowed(choice: Choice, constraint: Constraint, ids: Ids) -> None:
    if not constraint.at(ids).allowed[choice.token.id]:
        forbidden = f"{quoted(choice.token.text)}, which the {constraint.noun} forbids"
        if not choice.forced:
            raise PlaygroundError(f"stages: a stage brought back {forbidden}.")
        raise PlaygroundError(
            f"force: token {len(ids) - constraint.prompt_length + 1} would be {forbidden}. Use another."
        )
