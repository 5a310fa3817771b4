"""vLLM as a `LanguageModel`, through its public interface: it is asked for one token, and for all the logits behind it.

vLLM keeps the weights, the prefix cache and the GPUs. Sampling stays ours, so a trace is the same on either engine.
"""

import gc
import math
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig

from playground.engines.inputs import checked_rows
from playground.errors import PlaygroundError
from playground.protocols import Ids

_REQUIRED = {"max_logprobs": -1, "logprobs_mode": "raw_logits"}
# vLLM's own share, nine tenths, would leave no room for a second model.
_DEFAULTS = {"enable_prefix_caching": True, "gpu_memory_utilization": 0.4, "generation_config": "vllm"}
_ROWS_AT_ONCE = 64  # vLLM sorts each row and returns it with its ids, outside the memory that it has set aside.


class VllmEngine:
    """Synchronous, and for one caller at a time: a `Batcher` shares it among many."""

    def __init__(
        self, source: str, *, revision: str | None, dtype: str, trust_remote_code: bool, arguments: Mapping[str, Any]
    ) -> None:
        self._arguments = engine_arguments(source, revision, dtype, trust_remote_code, arguments)
        self._closed = False
        self._llm: Any = _start(self._arguments)
        config = self._llm.model_config
        self.vocab_size: int = config.get_vocab_size()
        self.context_length: int = config.max_model_len - 1  # vLLM wants room for the token that it samples.
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.reused_tokens = 0
        """Tokens that came from the prefix cache so far."""

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        """See `LanguageModel`. Each position is a prompt of its own, and the prefix cache shares their work.

        Asking for `prompt_logprobs` instead would sort the whole vocabulary at every position that is not yet cached.
        """
        prefixes: list[tuple[int, ...]] = []
        for ids, rows in zip(sequences, checked_rows(self, sequences, last), strict=True):
            prefixes += [tuple(ids[: len(ids) - back]) for back in reversed(range(rows))]
        row_of = {prefix: row for row, prefix in enumerate(dict.fromkeys(prefixes))}
        distinct = list(row_of)
        table = np.full((len(distinct), self.vocab_size), -np.inf, dtype=np.float32)
        for start in range(0, len(distinct), _ROWS_AT_ONCE):
            for row, output in enumerate(self._generate(distinct[start : start + _ROWS_AT_ONCE]), start):
                flat = output.outputs[0].logprobs  # The sampled token, then every token by rank.
                table[row, np.asarray(flat.token_ids[:])] = flat.logprobs[:]
                self.reused_tokens += output.num_cached_tokens or 0
        return torch.from_numpy(table[[row_of[prefix] for prefix in prefixes]]).to(self.device)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _generate(self, prompts: Sequence[Ids]) -> list[Any]:
        from vllm import SamplingParams

        if self._closed:
            raise PlaygroundError("The model was unloaded. Run the request again.")
        if self._llm is None:
            self._llm = _start(self._arguments)
        one_token = SamplingParams(max_tokens=1, temperature=0, logprobs=-1, flat_logprobs=True, detokenize=False)
        try:
            return self._llm.generate([{"prompt_token_ids": list(ids)} for ids in prompts], one_token, use_tqdm=False)
        except Exception as error:
            # After a failed step vLLM may wait for ever for the lost requests, so the next call starts it afresh.
            failure = type(error).__name__  # Its message may quote a visitor's tokens.
        except BaseException:
            self._stop()
            raise
        self._stop()
        raise PlaygroundError(f"vLLM failed ({failure}) and will restart. Try again, or try a shorter text.")

    def _stop(self) -> None:
        llm, self._llm = self._llm, None
        if llm is not None:
            llm.llm_engine.engine_core.shutdown()
            del llm
            gc.collect()
            torch.cuda.empty_cache()


def engine_arguments(
    source: str, revision: str | None, dtype: str, trust_remote_code: bool, given: Mapping[str, Any]
) -> dict[str, Any]:
    fixed = {"model": source, "revision": revision, "dtype": dtype, "trust_remote_code": trust_remote_code, **_REQUIRED}
    if taken := sorted(fixed.keys() & given.keys()):
        raise PlaygroundError(f"The playground sets vLLM's {taken[0]} itself. Remove it from the engine's arguments.")
    arguments = {**_DEFAULTS, **given, **fixed}
    if "tensor_parallel_size" not in given:
        gpus = max(torch.cuda.device_count(), 1)
        if gpus > 1:  # vLLM deals the attention heads out evenly, and refuses a count that does not divide them.
            config = AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=trust_remote_code)
            gpus = math.gcd(gpus, getattr(config.get_text_config(), "num_attention_heads", gpus))
        arguments["tensor_parallel_size"] = gpus
    return arguments


def memory_share(given: Mapping[str, Any]) -> float:
    return float({**_DEFAULTS, **given}["gpu_memory_utilization"])


def environment(arguments: Mapping[str, Any]) -> dict[str, str]:
    """What vLLM is told unless the host says otherwise."""
    variables = {
        "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # In this process: rows of logits are too large to send to and fro.
        "VLLM_LOGGING_STREAM": "ext://sys.stderr",  # Standard output carries traces.
        "VLLM_NO_USAGE_STATS": "1",
        "DO_NOT_TRACK": "1",
    }
    if arguments.get("distributed_executor_backend") != "ray" and arguments.get("nnodes", 1) == 1:
        # Left alone, vLLM finds its address by opening a socket to an outside one, and then listens on it.
        variables |= {"VLLM_HOST_IP": "127.0.0.1", "VLLM_LOOPBACK_IP": "127.0.0.1"}
        variables |= {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    return variables


def _start(arguments: Mapping[str, Any]) -> Any:
    for name, value in environment(arguments).items():
        os.environ.setdefault(name, value)
    try:
        from vllm import LLM

        return LLM(**arguments)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "vllm":
            raise PlaygroundError('The engine "vllm" is not installed. Run: pip install ".[vllm]"') from None
        reason = " ".join(str(error).split())[:400] or type(error).__name__
        raise PlaygroundError(f"vLLM could not load {arguments['model']}: {reason}") from error
