"""Each model family from request to trace, on a tiny random model under the family's own model file."""

import logging
import shutil
import tomllib

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoTokenizer

import playground
from playground.engines.loading.catalogue import catalogue
from playground.errors import PlaygroundError
from playground.paths import MODELS
from tests.engines import denoiser
from tests.tiny_models import WINDOW, reference, save_tiny, wordpiece

FAMILIES = {"qwen3-0.6b": "qwen3", "gemma3-270m": "gemma3", "gemma4-e2b-it": "gemma4"}
STOPS = {
    "qwen3-0.6b": ["<|im_end|>", "<|endoftext|>"],
    "gemma3-270m": ["<eos>", "<end_of_turn>"],
    "gemma4-e2b-it": ["<eos>", "<turn|>", "<|tool_response>"],
}
CHAT = [{"role": "user", "content": "Is the cat there?"}]


@pytest.fixture(params=FAMILIES)
def family(request, host):
    """The model's name, and transformers' own model and tokenizer."""
    name = request.param
    folder = save_tiny(FAMILIES[name], host.folder / name)
    host.write(name, **tomllib.loads((MODELS / f"{name}.toml").read_text()) | {"source": str(folder)})
    return name, reference(folder), AutoTokenizer.from_pretrained(folder)


def generate(family, ids, **options):
    name, model, tokenizer = family
    stops = tokenizer.convert_tokens_to_ids(STOPS[name])
    return model.generate(torch.tensor([ids]), do_sample=False, eos_token_id=stops, **options)[0, len(ids) :].tolist()


def test_a_greedy_chat_equals_transformers_far_past_the_sliding_window(family):
    name, _, tokenizer = family
    ids = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True)["input_ids"]
    trace = playground.run(
        {"kind": "sample", "model": name, "messages": CHAT, "preset": "greedy", "max_new_tokens": 4 * WINDOW}
    )
    assert trace.stats.prompt_tokens == len(ids)
    assert trace.outputs[0].token_ids == generate(family, ids, max_new_tokens=4 * WINDOW)
    assert len(trace.outputs[0].token_ids) > WINDOW


def test_a_branch_from_before_the_window_has_the_uncached_probabilities(family):
    name, model, tokenizer = family
    request = {"kind": "sample", "model": name, "prompt": "the cat", "preset": "raw", "max_new_tokens": 4 * WINDOW}
    first, branch = (playground.run(request | {"force": force}).outputs[0] for force in ({}, {2: 70}))
    assert branch.token_ids[:3] == [*first.token_ids[:2], 70]
    prompt = tokenizer.encode("the cat")
    for output in (first, branch):
        assert len(output.token_ids) > 2 * WINDOW
        logprobs = model(torch.tensor([prompt + output.token_ids])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
        expected = logprobs.gather(1, torch.tensor(output.token_ids)[:, None]).flatten().tolist()
        assert output.logprobs == pytest.approx(expected, abs=1e-3)


def test_beam_search_equals_transformers_past_the_sliding_window(family):
    name, _, tokenizer = family
    request = {"kind": "beam", "model": name, "prompt": "the cat", "beam_width": 3, "scoring": "transformers"}
    best = playground.run(request | {"max_new_tokens": 2 * WINDOW}).outputs[0]
    expected = generate(
        family, tokenizer.encode("the cat"), num_beams=3, early_stopping=True, max_new_tokens=2 * WINDOW
    )
    assert best.token_ids == expected


def forced(name, ids):
    request = {"kind": "sample", "model": name, "messages": CHAT, "max_new_tokens": len(ids) + 3}
    return playground.run(request | {"force": dict(enumerate(ids))}).outputs[0]


def test_each_stop_token_ends_the_reply_and_stays_out_of_its_text(family):
    name, _, tokenizer = family
    for stop in STOPS[name]:
        ids = tokenizer.encode(f"Yes{stop}", add_special_tokens=False)
        output = forced(name, ids)
        assert (output.token_ids, output.text, output.finish_reason) == (ids, "Yes", "stop")


@pytest.mark.parametrize("family", ["qwen3-0.6b", "gemma4-e2b-it"], indirect=True)
def test_reasoning_markers_part_the_reasoning_from_the_answer(family):
    name, _, tokenizer = family
    opening, closing = catalogue().entries[name].reasoning
    reply = f"{opening}\nthe 猫{closing}Yes"
    output = forced(name, tokenizer.encode(reply + STOPS[name][0], add_special_tokens=False))
    assert (output.reasoning.strip(), output.text) == ("the 猫", "Yes")


def test_a_denoiser_behind_an_adapter_sees_the_mask_rate_fall(host):
    (folder := host.folder / "weights").mkdir()
    tokenizer = wordpiece()
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    network = denoiser.Denoiser(len(tokenizer), 64).eval()
    save_file(network.state_dict(), folder / "weights.safetensors")
    shutil.copy(denoiser.__file__, host.folder)
    host.write("mine", source="./weights", kind="masked", adapter="denoiser.py:Adapter")

    ids = tokenizer.encode("the [MASK] [MASK] [MASK] sat")
    for position in (2, 3, 4):
        logits = network(torch.tensor([ids]), torch.tensor([(5 - position) / len(ids)]))[0, position]
        ids[position] = 6 + int(logits[6:].argmax())  # The first six tokens are reserved.
    request = {"kind": "infill", "model": "mine", "prefix": "the", "suffix": "sat", "missing_tokens": 3}
    assert playground.run(request | {"temperature": 0, "policy": "left_to_right"}).outputs[0].token_ids == ids[2:5]


def test_a_hosted_folders_path_is_in_neither_the_trace_nor_the_log_and_no_text_is_logged(host, caplog):
    host.offer("mine", "llama")
    with caplog.at_level(logging.DEBUG, "playground"):
        trace = playground.run({"kind": "sample", "model": "mine", "prompt": "a secret", "max_new_tokens": 3})
        with pytest.raises(PlaygroundError):
            playground.run({"kind": "sample", "model": "a secret", "prompt": "a secret"})
    assert "kind=sample model=mine prompt_tokens=8 new_tokens=3" in caplog.text
    assert "secret" not in caplog.text
    assert str(host.folder) not in caplog.text + trace.model_dump_json()
