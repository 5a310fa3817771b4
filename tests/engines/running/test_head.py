"""In half precision, logits are those of the model's last hidden state and its head's weights, with no rounding."""

import threading

import pytest
import torch
from accelerate import cpu_offload

from playground.engines.loading.registry import registry
from playground.engines.running.causal import CausalEngine
from playground.engines.running.head import keep_logits_in_float32
from playground.progress import silent
from tests.backends import DEVICES
from tests.engines.architectures import MASKED, PAGED, STOCK, tiny
from tests.engines.translators import save_translator, tiny_translator

IDS = [5, 9, 17, 4]


def rounded_share(logits, dtype=torch.bfloat16):
    return float((logits == logits.to(dtype).float()).float().mean())


def check_exact(model, **inputs):
    head, seen = model.get_output_embeddings(), []
    head.register_forward_hook(lambda _, given, found: seen.append((given[0], found)))
    keep_logits_in_float32(model)
    with torch.inference_mode():
        logits = model(input_ids=torch.tensor([IDS], device=model.device), **inputs).logits
    [(hidden, found)] = seen
    exact = hidden.double() @ head.weight.double().T + (0 if head.bias is None else head.bias.double())
    torch.testing.assert_close(found.double(), exact, rtol=1e-5, atol=1e-5)
    assert rounded_share(logits, model.dtype) < 0.05


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", [*PAGED, *STOCK, *MASKED])
def test_each_familys_logits_are_not_rounded(family, device):
    check_exact(tiny(family).to(device, torch.bfloat16))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["t5", "bart"])
def test_nor_are_a_translators(family, dtype):
    check_exact(tiny_translator(family).to(dtype), decoder_input_ids=torch.tensor([[0, 7]]))


def test_a_head_of_several_pieces_stays_tied_to_the_embeddings():
    model = tiny("llama", vocab_size=50_001, tie_word_embeddings=True).bfloat16()
    check_exact(model)
    assert model.lm_head.weight is model.get_input_embeddings().weight
    assert model.lm_head.weight.dtype == torch.bfloat16


def test_a_head_that_accelerate_has_offloaded_still_finds_its_weights():
    whole, offloaded = tiny("llama").bfloat16(), cpu_offload(tiny("llama").bfloat16(), torch.device("cpu"))
    for model in (whole, offloaded):
        keep_logits_in_float32(model)
    assert torch.equal(offloaded(torch.tensor([IDS])).logits, whole(torch.tensor([IDS])).logits)


@pytest.mark.parametrize("family", ["qwen3", "gemma3_text"])
def test_the_gpus_fixed_step_uses_the_same_head(family):
    keep_logits_in_float32(model := tiny(family).bfloat16())
    engine = CausalEngine(model, fixed_steps=True)
    assert rounded_share(engine.logits([IDS])) < 0.05
    assert engine.has_fixed_steps


def test_every_kind_of_model_is_loaded_with_it(host):
    host.offer("writer", "llama")
    host.offer("filler", "bert")
    host.write("translator", source=str(save_translator("t5", host.folder / "t5")), kind="encoder-decoder")
    with registry().use("writer", "causal", "bf16", trusted=False) as loaded:
        assert rounded_share(loaded.model.logits([IDS])) < 0.05
    with registry().use("filler", "masked", "bf16", trusted=False) as loaded:
        assert rounded_share(loaded.model.logits([*IDS, loaded.tokenizer.mask_id])) < 0.05
    with (
        registry().use("translator", "causal", "bf16", trusted=False) as loaded,
        loaded.admit_with_source(IDS, 1, threading.Event(), silent, "ann") as model,
    ):
        assert rounded_share(model.logits([loaded.tokenizer.opening_ids])) < 0.05
