"""Host time for a row of logits from vLLM, each way that it can come. Run `python -m benchmarks.vllm_rows`.

The model is tiny and random, with Qwen3's vocabulary. Host time is a whole call of `VllmEngine.logits`, less the time
in vLLM's model runner, which does the GPU's part. It includes scheduling the request and the trip between processes.
"""

import argparse
import importlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from playground.engines.vllm.engine import VllmEngine
from playground.engines.vllm.rows import Prompt, one_token_each
from playground.visitors import LOCAL

TARGET_MS = 2
_runner_seconds: list[float] = []  # filled in vLLM's process


def main(command_line: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocabulary", type=int, default=151_936)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 8], help="rows in a call")
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args(command_line)
    with tempfile.TemporaryDirectory() as folder, closing(_engine(folder, options.vocabulary)) as engine:
        if not engine.tapped:
            raise SystemExit("The tap failed its trial, so there is nothing to compare.")
        engine.call(start_stopwatch)
        print("| Rows in a call | No logits | As log-probabilities | Through the tap | The tap adds | Target |")
        print("|---|---|---|---|---|---|")
        for rows in options.rows:
            print(_line(engine, rows, options.repeats), flush=True)


def _engine(folder: str, vocabulary: int) -> VllmEngine:
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 1, "head_dim": 64}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = AutoConfig.for_model("qwen3", vocab_size=vocabulary, **sizes, **heads)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    arguments = {"skip_tokenizer_init": True, "tensor_parallel_size": 1, "max_model_len": 256}
    on_gpu = torch.cuda.is_available()
    if not on_gpu:
        # By name, since the tests are not type-checked.
        on_cpu = importlib.import_module("tests.engines.vllm.vllm_on_cpu")
        os.environ.update(on_cpu.VARIABLES, OMP_NUM_THREADS="1")  # As on a GPU's host, one thread does the work.
        arguments |= on_cpu.ARGUMENTS | {"worker_cls": "tests.engines.vllm.vllm_workers.SamplesInTorch"}
    dtype = "float16" if on_gpu else "float32"
    return VllmEngine(folder, dtype=dtype, trust_remote_code=False, arguments=arguments)


def _line(engine: VllmEngine, rows: int, repeats: int) -> str:
    prompts = [[3, 4, 5 + row] for row in range(rows)]

    def logits(tapped: bool) -> torch.Tensor:
        engine.tapped = tapped
        return engine.logits(prompts)

    torch.testing.assert_close(logits(tapped=True), logits(tapped=False), atol=1e-2, rtol=0)
    ways = [lambda: engine.call(token_only, prompts), lambda: logits(tapped=False), lambda: logits(tapped=True)]
    rounds = [[_host_ms(engine, way) / rows for way in ways] for _ in range(repeats)]  # in turns, for the same noise
    bare, plain, tapped = zip(*rounds, strict=True)
    cells = [f"{median(times):.2f} ms ({min(times):.2f}–{max(times):.2f})" for times in (bare, plain, tapped)]
    target = f"{TARGET_MS} ms" if median(tapped) < TARGET_MS else f"**{TARGET_MS} ms, missed**"
    return f"| {rows} | {' | '.join(cells)} | {median(tapped) - median(bare):.2f} ms | {target} |"


def _host_ms(engine: VllmEngine, work: Callable[[], object]) -> float:
    engine.call(read_stopwatch)
    start = time.perf_counter()
    work()
    elapsed = time.perf_counter() - start
    return 1000 * (elapsed - engine.call(read_stopwatch))


# The rest runs in vLLM's process.
def token_only(llm: Any, prompts: list[list[int]]) -> None:
    one_token_each(llm, [Prompt(tuple(ids), LOCAL) for ids in prompts])


def start_stopwatch(llm: Any) -> None:
    def time_the_runner(worker: Any) -> None:
        runner = worker.model_runner
        runner.execute_model, runner.sample_tokens = _timed(runner.execute_model), _timed(runner.sample_tokens)

    llm.collective_rpc(time_the_runner)


def read_stopwatch(llm: Any) -> float:
    """Seconds in the model runner since the last reading."""
    seconds = sum(_runner_seconds)
    _runner_seconds.clear()
    return seconds


def _timed(method: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any, **named: Any) -> Any:
        start = time.perf_counter()
        result = method(*arguments, **named)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        _runner_seconds.append(time.perf_counter() - start)
        return result

    return timed


if __name__ == "__main__":
    # vLLM's process finds a function by its module's name, and has a `__main__` of its own.
    importlib.import_module("benchmarks.vllm_rows").main()
