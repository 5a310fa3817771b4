"""A model that is in memory, against transformers' own `generate` on that same model."""

import copy
import gc
import weakref
from types import MethodType

import pytest
import torch
from transformers import AutoModel

import playground
from playground import PlaygroundError
from tests.engines.architectures import at_masks, tiny
from tests.engines.translators import tiny_translator, unigram
from tests.tiny_models import VOCAB, byte_level, wordpiece

pytestmark = pytest.mark.usefixtures("host")

PROMPT, NEW = "the cat sat", 8
GREEDY = {"kind": "sample", "model": "mine", "prompt": PROMPT, "preset": "greedy", "max_new_tokens": NEW}


def causal(family="llama"):
    """With dropout, so that train mode shows."""
    tokenizer = byte_level()
    dropout = {"attention_dropout": 0.5} if family == "llama" else {}
    model = tiny(family, vocab_size=VOCAB, eos_token_id=tokenizer.eos_token_id, **dropout)
    return model.requires_grad_(), tokenizer


def translator():
    return tiny_translator("t5", d_kv=8).requires_grad_(), unigram("$A </s>")


def generated(model, tokenizer, **options):
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    was_training = model.training
    written = model.eval().generate(input_ids=ids, do_sample=False, max_new_tokens=NEW, **options)
    model.train(was_training)
    return written[0, 1 if model.config.is_encoder_decoder else ids.shape[1] :].tolist()


def ours(**changes):
    return playground.run(GREEDY | changes).outputs[0].token_ids


def train(model):
    ids = torch.arange(5, 25)[None]
    weights = [it for it in model.parameters() if it.requires_grad]
    model(input_ids=ids, labels=ids).loss.backward()
    torch.optim.Adam(weights, lr=0.1).step()


@pytest.mark.parametrize("make", [causal, lambda: causal("gpt2"), lambda: causal("mamba"), translator])
def test_it_equals_generate_before_and_after_a_training_step(make):
    model, tokenizer = make()
    model.train().gradient_checkpointing_enable()
    playground.add_model("mine", model, tokenizer)
    before = ours()
    assert before == generated(model, tokenizer)
    train(model)
    assert ours() == generated(model, tokenizer) != before


@pytest.mark.parametrize("make", [causal, translator])
def test_beams_equal_those_of_generate(make):
    model, tokenizer = make()
    playground.add_model("mine", model, tokenizer)
    request = {"kind": "beam", "model": "mine", "prompt": PROMPT, "max_new_tokens": NEW, "scoring": "transformers"}
    assert playground.run(request).outputs[0].token_ids == generated(model, tokenizer, num_beams=4, early_stopping=True)


def test_speculation_can_take_tokens_back():
    (model, tokenizer), (draft, _) = causal(), causal("gpt2")
    playground.add_model("mine", model, tokenizer)
    playground.add_model("draft", draft, tokenizer)
    assert ours(kind="speculate", draft="draft") == generated(model, tokenizer)


def test_no_row_of_logits_outlives_a_change_that_torch_does_not_count():
    model, tokenizer = causal()
    playground.add_model("mine", model, tokenizer)
    request = {"model": "mine", "prompt": PROMPT}
    before = playground.logits(request)
    model.lm_head.weight.data *= 2
    torch.testing.assert_close(playground.logits(request), 2 * before)


def test_a_masked_model_gives_its_own_probabilities_as_it_is_trained():
    model, tokenizer = tiny("bert", vocab_size=VOCAB).requires_grad_(), wordpiece()
    playground.add_model("mine", model, tokenizer)
    for _ in range(2):
        [row] = at_masks(model.eval(), tokenizer.encode("the [MASK] sat"), tokenizer.mask_token_id)
        model.train()
        trace = playground.run({"kind": "infill", "model": "mine", "text": "the [gap 1] sat", "temperature": 0})
        first, second = trace.steps[0].cells[0].leaders[:2]
        assert first.p / second.p == pytest.approx((row[first.id] - row[second.id]).exp().item(), rel=1e-3)
        train(model)


def state_of(model, tokenizer):
    def plain(value):
        return list(value.items()) if isinstance(value, dict) else id(value)

    modules = [{name: str(plain(value)) for name, value in vars(it).items()} for it in model.modules()]
    weights = [(id(it), it.data_ptr(), it._version, it.requires_grad, it.grad) for it in model.parameters()]
    configs = model.config.to_dict(), model.config._attn_implementation, copy.deepcopy(vars(model.generation_config))
    process = torch.get_rng_state().tolist(), torch.is_grad_enabled(), torch.get_num_threads()
    return modules, weights, configs, process, tokenizer.backend_tokenizer.to_str(), tokenizer.chat_template


@pytest.mark.parametrize("make", [causal, translator])
def test_it_is_left_as_it_was_even_during_a_pass(make):
    model, tokenizer = make()
    model.bfloat16().train().config.output_hidden_states = True
    model.get_input_embeddings().eval().requires_grad_(False)
    tokenizer.backend_tokenizer.enable_truncation(2)
    modes = []
    model.lm_head.register_forward_hook(lambda *_: modes.append(model.training and model.lm_head.training))
    before = state_of(model, tokenizer)
    playground.add_model("mine", model, tokenizer)
    trace = playground.run(GREEDY)
    assert state_of(model, tokenizer) == before
    assert set(modes) == {True}
    assert (trace.model.id, trace.model.precision) == ("mine", "bf16")
    assert trace.stats.prompt_tokens > 2


def test_what_a_model_keeps_from_a_run_can_be_trained_through():
    model, tokenizer = causal()
    kept = []

    def scale(module, inputs, output):
        kept.append(kept[0] if kept else torch.ones(1))
        return output * kept[0]

    model.lm_head.register_forward_hook(scale)
    playground.add_model("mine", model, tokenizer)
    ours()
    train(model)
    assert model.lm_head.weight.grad.any()


@pytest.mark.parametrize("bound", [True, False])
def test_a_replaced_forward_runs_without_dropout(bound):
    model, tokenizer = causal()
    expected, original = generated(model, tokenizer), model.forward
    wrapped = torch.autocast("cpu", enabled=False)(type(model).forward)  # as accelerate wraps it
    model.train().forward = MethodType(wrapped, model) if bound else lambda **inputs: original(**inputs)
    playground.add_model("mine", model, tokenizer)
    assert ours() == expected
    assert all(it.training for it in model.modules())


@pytest.mark.slow
@pytest.mark.parametrize("make", [causal, translator])
@pytest.mark.parametrize("method", ["LoraConfig", "PromptTuningConfig", "PrefixTuningConfig"])
def test_a_peft_model_equals_its_own_generate(method, make):
    peft = pytest.importorskip("peft")
    base, tokenizer = make()
    options = {"lora_dropout": 0.5} if method == "LoraConfig" else {"num_virtual_tokens": 3}
    task = "SEQ_2_SEQ_LM" if base.config.is_encoder_decoder else "CAUSAL_LM"
    model = peft.get_peft_model(base, getattr(peft, method)(task_type=task, **options)).train()
    playground.add_model("mine", model, tokenizer)
    before = playground.logits({"model": "mine", "prompt": PROMPT})
    train(model)
    assert ours() == generated(model, tokenizer)
    assert not torch.allclose(playground.logits({"model": "mine", "prompt": PROMPT}), before)


def test_a_token_and_a_stop_token_that_are_added_later_are_used():
    model, tokenizer = causal()
    playground.add_model("mine", torch.nn.DataParallel(model), tokenizer)
    first = ours()[0]
    model.generation_config.eos_token_id = [first]
    assert ours() == [first]
    tokenizer.add_tokens([PROMPT])
    assert [it.id for it in playground.run(GREEDY).prompt] == [len(tokenizer) - 1]


def test_a_name_can_be_added_again_and_a_removed_model_is_freed():
    (first, tokenizer), (second, _) = causal(), causal("gpt2")
    playground.add_model("mine", first, tokenizer)
    before = ours()
    playground.add_model("mine", second, tokenizer)
    assert ours() == generated(second, tokenizer) != before
    playground.remove_model("mine")
    held = [weakref.ref(first), weakref.ref(second)]
    del first, second
    gc.collect()
    assert [it() for it in held] == [None, None]
    with pytest.raises(PlaygroundError, match="'mine' is not in the catalogue"):
        ours()
    with pytest.raises(PlaygroundError, match="one that add_model was given"):
        playground.remove_model("gpt2")


def test_wrong_arguments_are_named():
    model, tokenizer = causal()
    for arguments, message in [
        ((model, tokenizer, "mine"), "name must be"),
        (("../mine", model, tokenizer), "name must be"),
        (("gpt2", model, tokenizer), "Try my-gpt2"),
        (("mine", tokenizer, model), "The order is"),
        (("mine", "gpt2", tokenizer), "not a str. Load one"),
        (("mine", torch.nn.Sequential(model), tokenizer), "Pass the model inside it"),
        (("mine", AutoModel.from_config(model.config), tokenizer), "LlamaModel, which does not predict"),
        (("mine", model, tokenizer.backend_tokenizer), "tokenizer must be"),
        (("mine", tiny("llama"), tokenizer), "the model only 101"),
        (("mine", tiny("bert", vocab_size=VOCAB), tokenizer), "no mask token"),
    ]:
        with pytest.raises(PlaygroundError, match=message):
            playground.add_model(*arguments)
    playground.add_model("mine", model, tokenizer)
    with pytest.raises(PlaygroundError, match="in memory in fp32"):
        ours(precision="bf16")
    with pytest.raises(PlaygroundError, match="needs a masked one"):
        playground.run({"kind": "infill", "model": "mine", "text": "a [gap 1]"})
    model.lm_head.register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(PlaygroundError, match=r"its own forward pass\. ZeroDivisionError"):
        ours()
