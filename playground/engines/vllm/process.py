"""One vLLM model in a process of its own.

vLLM keeps its process groups, workspace, pool of CUDA graphs and current forward pass in global variables. Two models
in one process would overwrite each other's, and closing either would destroy the other's. Ending a process also frees
all of its GPU memory, whatever state a failed step has left behind.
"""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any, TypeVar

from playground.engines.vllm import tap
from playground.engines.vllm.channel import Channel, HungUp, both_ends

Answer = TypeVar("Answer")

# Not `multiprocessing`: its fork is unsafe beside threads or CUDA, and its spawn would run the user's script again.
_PROGRAM = "import sys; from playground.engines.vllm.process import serve; serve(*map(int, sys.argv[1:]))"
_STANDARD_ERROR = 2
_SECONDS_TO_SHUT_DOWN = 10


class VllmFailure(Exception):
    """vLLM raised an error, or its process ended."""


class VllmProcess:
    """The playground's end. After any exception from `call`, the only thing left to do is `stop`."""

    def __init__(self, arguments: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self._channel, theirs = both_ends()
        with closing(theirs):
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *map(str, theirs.descriptors)],
                env={**environment, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},  # It imports what we would.
                pass_fds=theirs.descriptors,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # Our standard output carries traces.
                start_new_session=True,  # so that `stop` can end its workers with it
            )
        try:
            self.vocab_size, self.max_model_len = self._exchange(dict(arguments))
        except BaseException:
            self.stop()
            raise

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """Run `function(llm, *arguments)` in the other process."""
        return self._exchange((function, arguments))

    def stop(self) -> None:
        """Ask the process to end, by hanging up. Then kill whatever is left of it and its workers."""
        if self._child.returncode is not None:  # Stopped before, and its id may be another process's by now.
            return
        self._channel.hang_up()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_SECONDS_TO_SHUT_DOWN)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def _exchange(self, message: object) -> Any:
        try:
            self._channel.send(message)
            answer = self._channel.receive()
        except HungUp:
            raise VllmFailure("its process ended") from None
        if isinstance(answer, VllmFailure):
            raise answer
        return answer


def serve(connection: int, buffer: int) -> None:
    """vLLM's end: load the model, then answer calls until the playground hangs up."""
    os.set_inheritable(connection, False)  # A program that it starts must not keep the channel open after its death.
    with closing(Channel(connection, buffer)) as channel, suppress(HungUp):
        arguments = channel.receive()
        try:
            llm = _load(arguments)
        except Exception as error:
            channel.send(VllmFailure(" ".join(str(error).split())[:400] or type(error).__name__))
            raise SystemExit(traceback.format_exc()) from None
        try:
            channel.send((llm.model_config.get_vocab_size(), llm.model_config.max_model_len))
            while True:
                function, given = channel.receive()
                try:
                    answer = function(llm, *given)
                except Exception as error:
                    answer = VllmFailure(type(error).__name__)  # Its message may quote a visitor's tokens.
                channel.send(answer)
        finally:
            llm.llm_engine.engine_core.shutdown()


def _load(arguments: Mapping[str, Any]) -> Any:
    import cloudpickle
    from vllm import LLM

    cloudpickle.register_pickle_by_value(tap)  # The machines of a Ray cluster need not have the playground.
    return LLM(**arguments)
