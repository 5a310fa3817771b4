"""How many seconds of a borrowed GPU a request needs. These figures are pessimistic guesses, not measurements.

ZeroGPU charges the time that a call takes, but turns away a visitor who has less quota left than the call asks for.
Asking for too much wastes the end of their quota. Asking for too little cuts their run short.
"""

import math
from collections.abc import Mapping

from playground.runs.requests import Request

PASS_SECONDS = 0.030  # one pass of a small model, and so one token of one sequence
ROW_SECONDS = 0.003  # sampling or ranking one more row of logits in the same pass
SCORED_ROW_SECONDS = 0.0005  # reading one known token's probability
CHARACTER_SECONDS = 0.00002  # tokenising and reading a prompt
SMALL_MODEL_BYTES = 4e9  # a larger model is slower in proportion
CPU_SLOWNESS = 3  # of a model that is not on the card, in a request that also needs one that is

WORKER_START_SECONDS = 3  # a cold worker forks and starts CUDA,
COPY_BYTES_A_SECOND = 1e9  # copies every large model to the card,
FIRST_PASS_SECONDS = 5  # and loads kernels in its first pass
COMPILE_SECONDS = 25  # Triton compiles a kernel at its first use, and keeps it on disk for later workers
WRAP_UP_SECONDS = 2  # sending back the trace and its rows of logits

LONGEST_CALL = 60  # ZeroGPU may reserve 1.5 times as much, which an anonymous visitor's 120 seconds still cover


def overhead(preloaded_bytes: int) -> int:
    """The seconds of a call before and after its run."""
    return math.ceil(WORKER_START_SECONDS + preloaded_bytes / COPY_BYTES_A_SECOND + WRAP_UP_SECONDS)


def uses(request: Request) -> set[tuple[str | None, str]]:
    """Each model that the request runs, with the kind of run. Each such pair may need kernels of its own."""
    return {(name, request.kind) for name in _names(request)}.union(*map(uses, request.inner_requests()))


def run_limits(request: Request, model_bytes: Mapping[str, int], *, compiled: bool = True) -> list[int]:
    """The seconds to allow the run: what it needs, then less and less, for a visitor whose quota is nearly spent.

    `model_bytes` has the size of each model on the card, by name. `compiled` says that calls with all of the request's
    `uses` have run to their end before.
    """
    most = LONGEST_CALL - overhead(sum(model_bytes.values())) - FIRST_PASS_SECONDS
    needed = math.ceil(_work(request, model_bytes)) + (0 if compiled else COMPILE_SECONDS)
    work = [max(1, min(needed, most))]
    while work[-1] > 1:
        work.append(work[-1] // 2)
    return [FIRST_PASS_SECONDS + seconds for seconds in work]


def _work(request: Request, model_bytes: Mapping[str, int]) -> float:
    load = request.workload()
    seconds = load.passes * PASS_SECONDS + load.sampled_rows * ROW_SECONDS + load.scored_rows * SCORED_ROW_SECONDS
    seconds += len(request.model_dump_json()) * CHARACTER_SECONDS
    sizes = [model_bytes.get(name or "") for name in _names(request)]
    slowness = sum(max(1, size / SMALL_MODEL_BYTES) if size else CPU_SLOWNESS for size in sizes)
    return slowness * seconds + sum(_work(inner, model_bytes) for inner in request.inner_requests())


def _names(request: Request) -> list[str | None]:
    return [role.name for role in request.models().values()] or [request.workload().model]
