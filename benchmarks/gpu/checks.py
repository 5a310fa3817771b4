"""Before anything is timed: are the results right? Each check raises, or says what it found."""

import copy
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from benchmarks.gpu.setup import PROMPT_TOKENS, Setup, knobs_of
from playground.decoding.gpu.sampler import GpuSampler
from playground.decoding.records.sampling import SampleStep
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import History
from playground.kernels import backend_name, conformance, dispatch

VISITORS = 30


def check_all(setup: Setup) -> Iterator[str]:
    fast = setup.engine.has_fixed_steps, isinstance(setup.sampler([]), GpuSampler)
    yield f"The fixed step is {'on' if fast[0] else 'OFF'}, and the batched sampler is {'on' if fast[1] else 'OFF'}."
    backend = backend_name(setup.device)
    if failures := conformance.failures(dispatch.load(backend), setup.device):
        raise AssertionError("; ".join(failures))
    yield f"The {backend} kernels pass the conformance suite."

    with ThreadPoolExecutor(VISITORS) as threads:
        runs = list(threads.map(setup.stream, range(VISITORS)))
    exact = copy.deepcopy(setup.stock).float()
    texts = [(setup.prompt(visitor), _ids(steps)) for visitor, steps in enumerate(runs)]
    yield _agreement("30 streams", setup, exact, texts, [step.choice.logprob for steps in runs for step in steps])
    beams = setup.beams(4)
    texts = [(setup.prompt(0), beam.token_ids) for beam in beams]
    yield _agreement("4 beams", setup, exact, texts, [logprob for beam in beams for logprob in beam.logprobs])
    yield _choices(setup, runs)
    same = sum(_ids(setup.stream(visitor)) == _ids(runs[visitor]) for visitor in range(6))
    yield f"{same} of 6 seeded runs gave the same {setup.tokens} tokens alone as among 29."


def _agreement(
    name: str, setup: Setup, exact: Any, texts: Sequence[tuple[list[int], list[int]]], found: Sequence[float | None]
) -> str:
    """Half precision is never exact, so we may be up to twice as far from float32 as transformers itself is."""
    expected, stock = (torch.cat([_logprobs(model, *text) for text in texts]) for model in (exact, setup.stock))
    ours, theirs = (float((each - expected).abs().max()) for each in (torch.tensor(found), stock))
    finding = f"{name}: {len(found):,} log-probabilities are within {ours:.2g} of an uncached float32 pass"
    if not ours <= max(2 * theirs, 1e-4):
        raise AssertionError(f"{finding}, but transformers' own are within {theirs:.2g}")
    return f"{finding}, and transformers' own in {setup.precision} within {theirs:.2g}."


@torch.inference_mode()
def _logprobs(model: Any, prompt: list[int], tokens: list[int]) -> Tensor:
    ids = torch.tensor([[*prompt, *tokens]], device=model.device)
    logits = model(ids[:, :-1], use_cache=False, logits_to_keep=len(tokens)).logits[0].float()
    return logits.log_softmax(-1).gather(1, ids[0, len(prompt) :, None])[:, 0].cpu()


def _choices(setup: Setup, runs: Sequence[Sequence[SampleStep]]) -> str:
    """Given the same logits, the card must choose as a sampler does on the CPU."""
    for visitor, steps in enumerate(runs):
        history = History([*setup.prompt(visitor), *_ids(steps)], PROMPT_TOKENS, visitor)
        model = _Fixed(setup.batcher.logits([history.ids]))
        [found] = setup.sampler(knobs_of(visitor)).choose_next(model, [history], None)
        [expected] = Sampler(knobs_of(visitor), setup.tokenizer.label).choose(model.row.cpu(), [history])
        facts = [(it.token.id, it.rank, [row.kept for row in it.funnel]) for it in (found, expected)]
        if facts[0] != facts[1] or not abs(found.token.final / expected.token.final - 1) < 1e-4:
            raise AssertionError(f"With visitor {visitor}'s knobs the card chose {facts[0]}, and the CPU {facts[1]}")
    return f"With each of {len(runs)} visitors' knobs, the token and the funnel are the CPU's."


class _Fixed:
    """A model with one answer."""

    def __init__(self, row: Tensor) -> None:
        self.row, self.vocab_size, self.context_length = row, row.shape[1], 2**20

    def logits(self, sequences: object, last: object = None) -> Tensor:
        return self.row


def _ids(steps: Sequence[SampleStep]) -> list[int]:
    return [step.choice.token.id for step in steps]
