"""The three algorithms from end to end on tiny random models, each checked against an uncached pass of its model."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import tokenizers
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, PreTrainedModel

from playground.cli.doctor.timings import VOCAB
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import search
from playground.decoding.denoise.frames import infill
from playground.decoding.denoise.loop import Denoiser
from playground.decoding.denoise.state import DenoiseSettings
from playground.decoding.gpu.sampler import GpuSampler, on_device
from playground.decoding.sample import SampleSettings, sample
from playground.decoding.sampler import Sampler
from playground.decoding.stages.temperature import Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_p import TopP
from playground.engines.running.causal import CausalEngine
from playground.engines.running.head import keep_logits_in_float32
from playground.engines.running.masked import MaskedEngine
from playground.engines.tokenizer import FastTokenizer
from playground.protocols import Ids

START, END, MASK = 1, 2, 3
PROMPT = list(range(100, 140))
TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.05, torch.bfloat16: 0.3}
"""In a log-probability, and well below what a wrong key or position costs."""


def precisions(device: torch.device) -> list[torch.dtype]:
    if device.type == "cuda" and torch.cuda.get_device_capability(device) < (8, 0):
        return [torch.float32, torch.float16]
    return list(TOLERANCE)


def sampling(device: torch.device, dtype: torch.dtype) -> str:
    model, tokenizer = _causal(device, dtype), numbered_words(VOCAB)
    sampler = on_device(Sampler([Temperature(0.8), TopK(40), TopP(0.9)], tokenizer.label), device)
    engine = CausalEngine(_as_loaded(model))
    steps = list(sample(engine, tokenizer, PROMPT, sampler, SampleSettings(8, n=4)))
    found, expected = [], []
    for sequence in range(4):
        choices = [step.choice for step in steps if step.sequence == sequence]
        if any(choice.token.removed_by or choice.funnel[1].kept < 40 or not choice.token.final for choice in choices):
            raise AssertionError("a step contradicts its own funnel")
        found += [choice.logprob for choice in choices]
        expected += _logprobs(model, [choice.token.id for choice in choices]).tolist()
    fast = {"the model's step": engine.has_fixed_steps, "the sampler": isinstance(sampler, GpuSampler)}
    graphs = " and ".join(part for part, used in fast.items() if used)
    return _agreement(found, expected, dtype) + (f", with graphs for {graphs}" if graphs else "")


def beam_search(device: torch.device, dtype: torch.dtype) -> str:
    model = _causal(device, dtype)
    *_, end = search(CausalEngine(_as_loaded(model)), PROMPT, BeamRules(width=4, max_new_tokens=6))
    found = [beam.total / len(beam.ids) for beam in end.finished]
    return _agreement(found, [float(_logprobs(model, beam.ids).mean()) for beam in end.finished], dtype)


def denoising(device: torch.device, dtype: torch.dtype) -> str:
    model = _random(AutoModelForMaskedLM, "modernbert", cls_token_id=START, sep_token_id=END).to(device, dtype)
    denoiser = Denoiser(MaskedEngine(_as_loaded(model), MASK), numbered_words(VOCAB), DenoiseSettings(steps=3))
    gap, found, expected = [MASK] * 6, [], []
    for step in infill(denoiser, [PROMPT, PROMPT], [len(gap)], {}):
        with torch.inference_mode():
            logits = model(torch.tensor([[START, *PROMPT, *gap, *PROMPT, END]], device=device)).logits[0].float()
            logprobs = logits[1 + len(PROMPT) :][: len(gap), MASK + 1 :].log_softmax(-1).cpu()  # less special tokens
        for cell in step.cells:
            found.append(float(torch.tensor(cell.confidence).log()))
            expected.append(float(logprobs[cell.position, cell.id - MASK - 1]))
            gap[cell.position] = cell.id if cell.committed else MASK
    if MASK in gap:
        raise AssertionError("a mask was left")
    return _agreement(found, expected, dtype)


def _agreement(found: Sequence[float | None], expected: Sequence[float], dtype: torch.dtype) -> str:
    gap = float((torch.tensor(found) - torch.tensor(expected)).abs().max())
    if not gap <= TOLERANCE[dtype]:
        raise AssertionError(f"log-probabilities differ by {gap:.2g}, and {TOLERANCE[dtype]:g} is allowed")
    return f"ok: {len(found)} log-probabilities within {gap:.1g}"


@torch.inference_mode()
def _logprobs(model: PreTrainedModel, tokens: Ids) -> Tensor:
    ids = torch.tensor([[*PROMPT, *tokens]], device=model.device)
    logits = model(ids[:, :-1], use_cache=False, logits_to_keep=len(tokens)).logits[0].float()
    return logits.log_softmax(-1).gather(1, ids[0, len(PROMPT) :, None])[:, 0].cpu()


def _as_loaded(model: PreTrainedModel) -> PreTrainedModel:
    """A copy, since an engine changes its model."""
    keep_logits_in_float32(ours := copy.deepcopy(model))
    return ours


def _causal(device: torch.device, dtype: torch.dtype) -> PreTrainedModel:
    return _random(AutoModelForCausalLM, "qwen3", num_key_value_heads=1, head_dim=32).to(device, dtype)


def _random(auto: Any, family: str, **particulars: int) -> Any:
    """Small, but with a real vocabulary, and with weights large enough that the context matters."""
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    ids = {"pad_token_id": 0, "bos_token_id": START, "eos_token_id": END}
    config = AutoConfig.for_model(family, vocab_size=VOCAB, **sizes, **ids, **particulars)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = auto.from_config(config, attn_implementation="sdpa").eval().requires_grad_(False)
        for matrix in (parameter for parameter in model.parameters() if parameter.dim() == 2):
            matrix.normal_(std=0.2)
    return model


@functools.cache
def numbered_words(size: int) -> FastTokenizer:
    """A tokenizer for a random model."""
    words = tokenizers.models.WordLevel({f"w{token}": token for token in range(size)}, unk_token="w0")
    backend = tokenizers.Tokenizer(words)
    backend.add_special_tokens(["w0"])
    return FastTokenizer(backend, {"start": f"w{START}", "end": f"w{END}", "mask": f"w{MASK}"})
