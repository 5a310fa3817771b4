"""The rows of the table. Our side traces everything, and each round starts with empty caches."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import torch
from torch import Tensor

from benchmarks.contest import Contest, Line, race, speedup, spread
from benchmarks.gpu.checks import VISITORS
from benchmarks.gpu.setup import Setup
from playground.cli.doctor.timings import by_sorting
from playground.kernels import top_p_renorm_probs
from playground.kernels.graphs import Graphs

GENERATE = "transformers' `generate`"
_BALANCED = {"repetition_penalty": 1.15, "temperature": 0.8, "top_k": 40, "min_p": 0.05, "top_p": 0.9}


def one_stream(setup: Setup, repeats: int) -> Iterator[Line]:
    contest = Contest(
        lambda: len(setup.stream(0)),
        lambda: len(setup.generate(do_sample=True, **_BALANCED)),
        setup.engine.forget,
        same_result=True,
    )
    ours, baseline = race(contest, repeats)
    yield speedup(f"One stream of {setup.tokens} tokens", GENERATE, ours, baseline, 5)
    each = 1000 * median(ours) / setup.tokens
    yield Line("The same, a token", "", "", "", f"{each:.2f} ms", "3 ms", each <= 3)


def many_streams(setup: Setup, repeats: int) -> Iterator[Line]:
    with ThreadPoolExecutor(VISITORS) as threads:
        contest = Contest(lambda: list(threads.map(setup.stream, range(VISITORS))), lambda: None, setup.engine.forget)
        ours, _ = race(contest, repeats)
    rate = VISITORS * setup.tokens / median(ours)
    work = f"{VISITORS} streams of {setup.tokens} tokens, with different knobs"
    yield Line(work, "", spread(ours), "", f"{rate:,.0f} tokens a second", "5,000", rate >= 5000)


def beams(setup: Setup, repeats: int) -> Iterator[Line]:
    contest = Contest(
        lambda: setup.beams(4)[0].length,
        lambda: len(setup.generate(do_sample=False, num_beams=4)),
        setup.engine.forget,
        same_result=True,
    )
    yield speedup(f"4 beams, {setup.tokens} tokens", GENERATE, *race(contest, repeats), 4)


def top_p(setup: Setup, repeats: int) -> Iterator[Line]:
    """One call is too short to time, so a round is many. Their rows go from peaked to flat."""
    calls = 2 * setup.tokens
    for rows in (1, 32):
        noise = torch.randn(8, rows, setup.engine.vocab_size, device=setup.device)
        batches = list((noise * torch.linspace(6, 1, 8, device=setup.device)[:, None, None]).softmax(-1))
        eager: list[Callable[[], Tensor]] = [
            partial(_repeatedly, cut, batches, calls) for cut in (_by_selecting, _by_sorting)
        ]
        recorded = [Graphs(setup.device).record(side) for side in eager]
        work = f"Top-p on {rows} x {setup.engine.vocab_size:,}, {calls} calls"
        for how, (ours, baseline) in (("from Python", eager), ("in a graph", recorded)):
            contest = Contest(partial(_finished, ours), partial(_finished, baseline))
            yield speedup(f"{work} {how}", "a sort", *race(contest, repeats), 5)


def _by_selecting(probs: Tensor) -> Tensor:
    return top_p_renorm_probs(probs, 0.9)


def _by_sorting(probs: Tensor) -> Tensor:
    return by_sorting("top_p_renorm_probs", probs, 0.9)


def _repeatedly(cut: Callable[[Tensor], Tensor], batches: list[Tensor], calls: int) -> Tensor:
    for call in range(calls):
        result = cut(batches[call % len(batches)])
    return result


def _finished(work: Callable[[], Tensor]) -> float:
    return float(work()[0, 0])  # Reading a number waits for the card.


ROWS = {"stream": one_stream, "class": many_streams, "beams": beams, "top-p": top_p}
