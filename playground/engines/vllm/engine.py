"""vLLM as a `LanguageModel`: it is asked for one token, and for all the logits behind it.

vLLM keeps the weights, the prefix cache and the GPUs. Sampling stays ours, so a trace is the same on either engine.
"""

import logging
import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig

from playground.engines.engine import TextEngine
from playground.engines.running.inputs import checked_rows
from playground.engines.vllm.process import Answer, VllmFailure, VllmProcess
from playground.engines.vllm.rows import Prompt, through_logprobs, through_tap
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.visitors import LOCAL

_REQUIRED = {"max_logprobs": -1, "logprobs_mode": "raw_logits"}
# vLLM's own share, nine tenths, would leave no room for a second model.
_DEFAULTS = {"enable_prefix_caching": True, "gpu_memory_utilization": 0.4, "generation_config": "vllm"}
# With one of these, vLLM may sample another token than the ticket that the tap gives it.
_SPOIL_TICKETS = {"logits_processors", "masked_token_ids", "speculative_config"}
_ROWS_AT_ONCE = 64  # The rows wait on the card, outside the memory that vLLM has set aside.
_UNLOADED = "The model was unloaded. Run the request again."

log = logging.getLogger("playground")


class VllmEngine(TextEngine):
    def __init__(self, source: str, *, dtype: str, trust_remote_code: bool, arguments: Mapping[str, Any]) -> None:
        self._arguments = engine_arguments(source, dtype, trust_remote_code, arguments)
        self._closed = False
        process = _start(self._arguments)
        self._process: VllmProcess | None = process
        self.vocab_size = process.vocab_size
        self.context_length = process.max_model_len - 1  # vLLM wants room for the token that it samples.
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        obstacle = self._try_the_tap()
        self.tapped = obstacle is None
        """Whether rows come the fast way. See `rows.py`."""
        if obstacle:
            log.warning("vLLM's logits will come as Python lists, which is slow, because %s.", obstacle)

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        """Each position is a prompt of its own, and the prefix cache shares their work.

        Asking for `prompt_logprobs` instead would sort the whole vocabulary at every position that is not yet cached.
        """
        last, visitors = checked_rows(self, sequences, last), visitors or [LOCAL] * len(sequences)
        prefixes: list[Prompt] = []
        for ids, rows, visitor in zip(sequences, last, visitors, strict=True):
            prefixes += [Prompt(tuple(ids[: len(ids) - back]), visitor) for back in reversed(range(rows))]
        row_of = {prefix: row for row, prefix in enumerate(dict.fromkeys(prefixes))}
        distinct = list(row_of)
        if not distinct:
            return torch.empty(0, self.vocab_size, dtype=torch.float32, device=self.device)
        parts = [self._rows(distinct[at : at + _ROWS_AT_ONCE]) for at in range(0, len(distinct), _ROWS_AT_ONCE)]
        table = parts[0] if len(parts) == 1 else torch.cat(parts)  # Most calls need no further copy.
        return table if len(distinct) == len(prefixes) else table[[row_of[prefix] for prefix in prefixes]]

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """Run `function(llm, *arguments)` in vLLM's process."""
        process = self._running()
        try:
            return process.call(function, *arguments)
        except VllmFailure as failure:
            # After a failed step vLLM may wait for ever for the lost requests, so the next call starts it afresh.
            self._stop()
            message = f"vLLM failed ({failure}) and will restart. Try again, or try a shorter text."
            raise PlaygroundError(_UNLOADED if self._closed else message) from None
        except BaseException:  # Interrupted: the answer still to come must not be taken for the next call's.
            self._stop()
            raise

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _rows(self, prompts: Sequence[Prompt]) -> Tensor:
        rows = self.call(through_tap, prompts) if self.tapped else None
        if rows is None:
            rows = self.call(through_logprobs, prompts)
        return torch.from_numpy(rows).to(self.device)

    def _try_the_tap(self) -> str | None:
        """Why the tap cannot be used, or None if it gives the same rows as the plain way."""
        if given := sorted(name for name in _SPOIL_TICKETS if self._arguments.get(name)):
            return f"{given[0]} is set"
        prompts = [Prompt((token % self.vocab_size,), LOCAL) for token in (11, 47, 83)]
        expected = self.call(through_logprobs, prompts)
        try:
            found = self.call(through_tap, prompts)
        except PlaygroundError:
            return "the faster way failed its trial"
        if found is None or found.shape != expected.shape:
            return "the faster way found no rows in its trial"
        # In half precision, two passes over the same prompts may round differently.
        if not np.allclose(found, expected, rtol=0.02, atol=0.1):
            return "the faster way found other rows in its trial"
        return None

    def _running(self) -> VllmProcess:
        process = self._process
        if process is None and not self._closed:
            process = self._process = _start(self._arguments)
        if process is None or self._closed:  # Another thread may have closed the engine during that start.
            self._stop()
            raise PlaygroundError(_UNLOADED)
        return process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.stop()


def engine_arguments(source: str, dtype: str, trust_remote_code: bool, given: Mapping[str, Any]) -> dict[str, Any]:
    fixed = {"model": source, "dtype": dtype, "trust_remote_code": trust_remote_code, **_REQUIRED}
    if taken := sorted(fixed.keys() & given.keys()):
        raise PlaygroundError(f"The playground sets vLLM's {taken[0]} itself. Remove it from the engine's arguments.")
    arguments = {**_DEFAULTS, **given, **fixed}
    arguments["hf_overrides"] = {"head_dtype": "float32", **given.get("hf_overrides", {})}  # See running/head.py.
    if "tensor_parallel_size" not in given:
        gpus = max(torch.cuda.device_count(), 1)
        if gpus > 1:  # vLLM deals the attention heads out evenly, and refuses a count that does not divide them.
            config = AutoConfig.from_pretrained(source, trust_remote_code=trust_remote_code)
            gpus = math.gcd(gpus, getattr(config.get_text_config(), "num_attention_heads", gpus))
        arguments["tensor_parallel_size"] = gpus
    return arguments


def memory_share(given: Mapping[str, Any]) -> float:
    return float({**_DEFAULTS, **given}["gpu_memory_utilization"])


def environment(arguments: Mapping[str, Any]) -> dict[str, str]:
    """What vLLM is told unless the host says otherwise."""
    variables = {
        "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # It has a process of its own already.
        "VLLM_NO_USAGE_STATS": "1",
        "DO_NOT_TRACK": "1",
    }
    if arguments.get("distributed_executor_backend") != "ray" and arguments.get("nnodes", 1) == 1:
        # Left alone, vLLM finds its address by opening a socket to an outside one, and then listens on it.
        variables |= {"VLLM_HOST_IP": "127.0.0.1", "VLLM_LOOPBACK_IP": "127.0.0.1"}
        variables |= {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    return variables


def _start(arguments: Mapping[str, Any]) -> VllmProcess:
    if find_spec("vllm") is None:
        raise PlaygroundError('The engine "vllm" is not installed. Run: pip install ".[vllm]"')
    torch.cuda.empty_cache()  # What torch keeps spare in this process is of no use to another.
    try:
        return VllmProcess(arguments, environment(arguments) | dict(os.environ))
    except VllmFailure as failure:
        raise PlaygroundError(f"vLLM could not load {arguments['model']}: {failure}") from None
