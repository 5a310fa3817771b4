"""The heaviest requests that the default limits let in, one for each way of being heavy."""

import random
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.workloads import CAUSAL, ENDLESS, INFILL, MASKED, PROMPT, TRANSLATOR

STOCK = "stock"
_dice = random.Random(0)


class Load(NamedTuple):
    name: str
    requests: list[dict[str, Any]]
    seconds: float = 4
    """How long small runs are tried beside it."""
    stepping: bool = False
    """They start only at its first token, since the steps are the heavy part."""


def prose(characters: int) -> str:
    """No two begin alike, so none is in the cache."""
    return (f"{_dice.randrange(10**6)} " + f"{PROMPT} " * (characters // len(PROMPT)))[:characters].strip()


def digits(count: int) -> str:
    """A token for each character."""
    return "".join(_dice.choices("0123456789", k=count))


def toy(words: int, **fields: Any) -> dict[str, Any]:
    """A toy model that never ends. Each word may be followed by any of the next twenty."""
    lines = (f"w{at}: " + ", ".join(f"w{(at + ahead) % words} 0.05" for ahead in range(20)) for at in range(words))
    return {"kind": "sample", "table": "\n".join(lines), "prompt": "w0", "preset": "raw"} | fields


def _sample(prompt: str, **fields: Any) -> dict[str, Any]:
    return {"kind": "sample", "model": CAUSAL, "prompt": prompt, "max_new_tokens": 512} | ENDLESS | fields


def _chat(characters: int) -> dict[str, Any]:
    return _sample("", messages=[{"role": "user", "content": prose(characters)}]) | {"prompt": None}


def _score(prompts: list[str], candidates: list[str], **fields: Any) -> dict[str, Any]:
    return {"kind": "score", "model": CAUSAL, "prompts": prompts, "candidates": candidates} | fields


def causal_loads() -> list[Load]:
    few_words = [str(number) for number in range(1000)]
    beam = {"kind": "beam", "model": CAUSAL, "beam_width": 16, "max_new_tokens": 256, "early_stopping": False}
    long_runs = {f"run {number}": _sample(prose(90_000), max_new_tokens=1) for number in range(16)}
    return [
        Load("an 8,000-token prompt", [_sample(digits(8000))], seconds=10),
        Load("two chats of 50,000 characters", [_chat(50_000), _chat(50_000)]),
        Load("n = 32 on 6,500 characters", [_sample(prose(6500), n=32)], stepping=True),
        Load("n = 32 on 4,000 tokens", [_sample(digits(4000), n=32)], stepping=True),
        Load("16 beams on 2,000 tokens", [beam | {"prompt": digits(2000), "why_not": prose(90_000)}], stepping=True),
        Load("a text of 2,000 tokens", [{"kind": "text", "model": CAUSAL, "prompt": prose(99), "text": digits(2000)}]),
        Load("a distribution after 8,000 tokens", [{"kind": "distribution", "model": CAUSAL, "prompt": digits(8000)}]),
        Load("a sweep", [{"kind": "compare", "runs": {"a": _sample(prose(99))}, "seeds": list(range(16))}]),
        Load("512 runs on 90,000 characters", [{"kind": "compare", "runs": long_runs, "seeds": list(range(32))}]),
        Load("1,000 prompts by 64 candidates of 450 characters", [_score(few_words, [prose(450) for _ in range(64)])]),
        Load(
            "the same with 1,450 digits, in one block",
            [_score(few_words, [digits(1450) for _ in range(64)], block_size=1000)],
            seconds=20,
        ),
        Load("64 candidates after 99,000 digits", [_score([digits(99_000)], few_words[:64])], seconds=10),
    ]


def other_loads() -> list[Load]:
    blocks = {"kind": "continue", "model": MASKED, "max_new_tokens": 256, "allow_eos": False, "check_clashes": True}
    return [
        Load("an infill after 36,000 characters", [INFILL | {"prefix": prose(36_000)}], seconds=8),
        Load("a continuation with a window of 256", [blocks | {"prompt": prose(2000), "window": 256}]),
        Load("a toy model with n = 32", [toy(300, n=32, max_new_tokens=512)], seconds=2),
    ]


def whole_text_loads() -> list[Load]:
    search = _sample(digits(2000), kind="search", n=32, budget=4096, beam_width=16, text_temperature=0.5)
    decided = _sample(digits(2000), kind="decided", max_new_tokens=160, continuations=2000, answer="whole")
    looping = _sample("la " * 500, kind="unloop", preset="greedy", max_new_tokens=2048)
    tally = {"kind": "tally", "texts": "sudoku", "temperature": 1, "steps": 16, "times": 10_000}
    return [
        Load("a search of 4,096 prefixes after 2,000 tokens", [search], stepping=True),
        Load("2,000 continuations after 2,000 tokens", [decided], seconds=10),
        Load("ending a loop of 2,048 tokens", [looping], stepping=True),
        Load("10,000 Sudoku runs", [tally], seconds=2),
    ]


def half_precision_loads(precision: str) -> list[Load]:
    infill = INFILL | {"prefix": prose(36_000), "precision": precision}
    return [
        Load(f"4,000 characters in {precision}", [_sample(prose(4000), precision=precision)]),
        Load(f"an infill after 36,000 characters in {precision}", [infill], seconds=8),
    ]


def larger_model_loads() -> list[Load]:
    return [Load("6,000 characters on smollm2-360m", [_sample(prose(6000), model="smollm2-360m")], seconds=8)]


def translator_loads() -> list[Load]:
    endless = {"1": -100}  # T5's stop token
    return [Load(f"n = 32 on {TRANSLATOR}", [_sample(prose(2000), model=TRANSLATOR, n=32, logit_bias=endless)])]


def cache_filling_loads() -> list[Load]:
    return [Load("a run that needs the whole cache", [_sample(prose(99), n=32)], stepping=True)]


def stock_loads() -> list[Load]:
    return [
        Load("a stock architecture on 4,000 tokens", [_sample(digits(4000), model=STOCK)]),
        Load("a stock architecture with n = 32", [_sample(digits(600), model=STOCK, n=32)], stepping=True),
    ]


def offer_stock_model(folder: Path) -> None:
    """Write a model file for a random GPT-NeoX of 160M weights, an architecture that the prefix cache does not know."""
    from huggingface_hub import hf_hub_download
    from transformers import GPTNeoXConfig, GPTNeoXForCausalLM, logging

    logging.disable_progress_bar()
    sizes: dict[str, Any] = {"hidden_size": 768, "intermediate_size": 3072, "max_position_embeddings": 8192}
    config = GPTNeoXConfig(vocab_size=49152, num_hidden_layers=12, num_attention_heads=12, **sizes)
    GPTNeoXForCausalLM(config).save_pretrained(folder / STOCK)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name), folder / STOCK)
    (folder / f"{STOCK}.toml").write_text(f'source = "./{STOCK}"\nkind = "causal"\n')
