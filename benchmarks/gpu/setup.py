"""A random model of Qwen3-0.6B's shape, and runs on it that are put together as the service puts them together.

The service itself is left out, with its checks of the request, since it needs pydantic and a bare GPU image has none.
"""

import copy
import random
import threading
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from playground.cli.doctor.runs import numbered_words
from playground.decoding.beam.paths import GreedyShadow
from playground.decoding.beam.record import Recorder
from playground.decoding.beam.records import Hypothesis
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import search
from playground.decoding.context import SlidingWindow
from playground.decoding.gpu.sampler import GpuSampler, on_device
from playground.decoding.gpu.steps import Steps
from playground.decoding.records.sampling import SampleStep
from playground.decoding.sample import SampleSettings, sample
from playground.decoding.sampler import Sampler
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import Stage
from playground.decoding.stages.temperature import Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_p import TopP
from playground.engines.devices import DTYPES, auto_precision
from playground.engines.running.causal import CausalEngine
from playground.engines.running.head import keep_logits_in_float32
from playground.engines.sharing.batcher import Batcher

QWEN3 = {
    "vocab_size": 151_936,
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 40_960,
    "tie_word_embeddings": True,
}
TINY = QWEN3 | {"vocab_size": 5000, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "head_dim": 16}
PROMPT_TOKENS = 32

BALANCED: list[Stage] = [Penalties(1.15), Temperature(0.8), TopK(40), MinP(0.05), TopP(0.9)]
"""The page's default knobs."""


def knobs_of(visitor: int) -> list[Stage]:
    """A class does not agree on its knobs: a third keep the defaults, and the others each have their own."""
    temperature = Temperature(0.5 + visitor / 50)
    choices: list[list[Stage]] = [BALANCED, [temperature, TopK(20 + visitor), TopP(0.95)], [temperature, TopP(0.9)]]
    return choices[visitor % 3]


class Setup:
    def __init__(self, rehearse: bool) -> None:
        self.device, self.tokens = torch.device("cpu" if rehearse else "cuda"), 8 if rehearse else 128
        self.precision = auto_precision(self.device.type, parameters=600_000_000)
        config = AutoConfig.for_model("qwen3", **(TINY if rehearse else QWEN3))
        torch.manual_seed(0)
        with self.device:
            self.stock: Any = AutoModelForCausalLM.from_config(config, dtype=DTYPES[self.precision]).eval()
        self.tokenizer = numbered_words(config.vocab_size)
        keep_logits_in_float32(ours := copy.deepcopy(self.stock))
        self.engine = CausalEngine(ours, fixed_steps=True if rehearse else None)
        self.engine.prepare()
        self.batcher = Batcher(self.engine)
        self._rehearsal = Steps(self.device) if rehearse else None

    def prompt(self, visitor: int) -> list[int]:
        return random.Random(visitor).choices(range(4, self.engine.vocab_size), k=PROMPT_TOKENS)

    def sampler(self, stages: Sequence[Stage]) -> Sampler:
        alone = Sampler(stages, self.tokenizer.label)
        return GpuSampler(alone, self._rehearsal) if self._rehearsal else on_device(alone, self.device)

    def stream(self, visitor: int) -> list[SampleStep]:
        """There is no stop token, so every run has its full length."""
        with self.batcher.admit(PROMPT_TOKENS + self.tokens, threading.Event()) as admitted:
            model = SlidingWindow(admitted)
            settings = SampleSettings(self.tokens, seed=visitor)
            return list(sample(model, self.tokenizer, self.prompt(visitor), self.sampler(knobs_of(visitor)), settings))

    def beams(self, width: int) -> list[Hypothesis]:
        """With the greedy path beside it, as on the page."""
        prompt, rules = self.prompt(0), BeamRules(width, self.tokens, gnmt=False)
        recorder = Recorder(self.tokenizer, prompt, rules)
        with self.batcher.admit(PROMPT_TOKENS + (width + 1) * self.tokens, threading.Event()) as admitted:
            for round_ in search(GreedyShadow(SlidingWindow(admitted), prompt, rules), prompt, rules):
                recorder.record(round_)
        return recorder.ranking()

    @torch.inference_mode()
    def generate(self, **options: Any) -> list[int]:
        prompt = torch.tensor([self.prompt(0)], device=self.device)
        ids = self.stock.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=self.tokens, **options)
        return ids[0, PROMPT_TOKENS:].tolist()
