"""Runs Python in a child process, for work that may hang, crash or take too much memory."""

import atexit
import contextlib
import math
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import PIPE, CompletedProcess, Popen
from typing import Any

_children: set[Popen[bytes]] = set()


@contextlib.contextmanager
def python_process(arguments: Sequence[str], **options: Any) -> Iterator[Popen[bytes]]:
    """A child that imports what this process can. It is killed when the block ends, or when Python exits."""
    search_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
    environment = os.environ | {"PYTHONPATH": search_path, "PYTHONIOENCODING": "utf-8:replace"}
    with Popen([sys.executable, "-P", *arguments], env=environment, start_new_session=True, **options) as process:
        _children.add(process)
        try:
            yield process
        finally:
            _kill(process)
            _children.remove(process)


@atexit.register
def kill_children() -> None:
    """A background thread never reaches its `finally` when Python exits."""
    for process in _children.copy():
        _kill(process)


def _kill(process: Popen[bytes]) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # and whatever it started
    process.kill()


def run_python(
    arguments: Sequence[str], task: bytes, seconds: float | None = None, memory: int | None = None
) -> CompletedProcess[bytes]:
    """Gives a child `task` as its standard input, and waits for its end. After `seconds`, raises `TimeoutExpired`.

    On Linux, the child can get no more than `memory` bytes.
    """
    with python_process(arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        if sys.platform == "linux":
            import resource

            # The limit on processor time ends a child whose parent was killed, and so cannot time it out.
            cpu_seconds = math.ceil(10 * seconds) if seconds else None
            limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: cpu_seconds}
            for kind, most in limits.items():
                if most is not None:
                    resource.prlimit(process.pid, kind, (most, most))
        output, errors = process.communicate(task, seconds)
    return CompletedProcess(process.args, process.returncode, output, errors)
