"""Sharing the processor: models take turns at all the cores, and the threads of runs keep to one each."""

import ctypes
import os
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from playground.engines.devices import is_out_of_memory
from playground.engines.sharing.turns import ALL_TURNS, FairTurns
from playground.errors import PlaygroundError

# Windows looks for a function only in the library that is named. Other systems also look in those that it links to.
_WINDOWS_OPENMP = Path(torch.__file__).with_name("lib") / "libiomp5md.dll"
_openmp = ctypes.CDLL(str(_WINDOWS_OPENMP) if _WINDOWS_OPENMP.is_file() else torch._C.__file__)
# torch.set_num_threads would also change the default of every thread started later. OpenMP's own call does not.
_set_team_size = getattr(_openmp, "omp_set_num_threads", lambda threads: None)


def _usable_cores() -> int:
    """In a container, such as a Space, torch counts the whole machine's cores and not the container's share."""
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return max(min(torch.get_num_threads(), quota // period), 1)
    return torch.get_num_threads()


_core_count, _turns = _usable_cores(), FairTurns()


def borrow_cores() -> int:
    """For the rest of this pass torch keeps to one thread, so that its idle team does not spin on a kernel's cores."""
    use_threads(1)
    return min(_core_count, 8)  # a small model's layer does not divide any further


def share_cores() -> None:
    """Between the parts of a long pass: if another model is waiting, let it have the cores for as long as we did."""
    _turns.share()


def use_threads(count: int) -> int:
    """Set how many threads torch uses for the calling thread's operations, and return how many it used before."""
    before = torch.get_num_threads()
    _set_team_size(count)
    return before


@contextmanager
def one_thread() -> Iterator[None]:
    """For a run's own small operations. Each calling thread gets an OpenMP team, which spins on the model's cores."""
    thread, before = threading.get_ident(), use_threads(1)
    try:
        yield
    finally:
        if before > 1 and thread == threading.get_ident():  # a generator may be closed by any thread
            use_threads(before)


@contextmanager
def forward_pass(device: torch.device) -> Iterator[None]:
    """Run a model: no gradients, all the cores if it is on the CPU, and a plain message if memory runs out."""
    try:
        with torch.inference_mode():
            if device.type not in ("cpu", "mps"):  # MPS, too, is for one thread at a time
                # From sm_90 on, attention would prefer cuDNN, which spends long on a plan for each new length of text.
                torch.backends.cuda.enable_cudnn_sdp(False)
                yield
                return
            with _turns.turn():
                before = use_threads(_core_count)
                try:
                    yield
                finally:
                    use_threads(before)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        traceback.clear_frames(error.__traceback__)  # they hold the tensors that filled the memory
        raise PlaygroundError(
            "The model ran out of memory. Try a shorter text, fewer sequences or a smaller model."
        ) from None


def for_callers(logits: torch.Tensor) -> torch.Tensor:
    """Runs sample on their own threads, which must stay off MPS. The copy is cheap, since its memory is the CPU's."""
    return logits.cpu() if logits.device.type == "mps" else logits


def never_fork_inside_a_pass() -> None:
    """From now on a fork takes a turn at the cores. During a pass, torch's libraries hold locks of their own."""
    os.register_at_fork(
        before=lambda: _turns.renew(lambda: None), after_in_parent=lambda: _turns.leave(threading.get_ident())
    )


def _after_fork() -> None:
    # OpenMP's threads do not survive a fork, and a child that waited for them would hang.
    global _core_count
    _core_count = 1
    use_threads(1)
    for turns in ALL_TURNS:
        turns.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
