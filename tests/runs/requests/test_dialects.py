import json
import random

import pytest
import torch
from transformers import GenerationConfig

import playground
from playground.runs.requests import parse
from playground.runs.requests.dialects import ORDERS
from tests import definitions as plain
from tests.backends import needs
from tests.engines.architectures import tiny
from tests.engines.vllm import vllm_on_cpu

PROMPT = [5, 9, 5, 7, 5]
BEYOND_VLLM = {"temperature": 2.5, "top_p": 0, "presence_penalty": 3, "frequency_penalty": -3}


def explained(**fields):
    request = {"kind": "distribution", "logits": [0] * 10, "history": PROMPT, "preset": "raw"} | fields
    return playground.run(request).outputs[0]


def dialect(library, **fields):
    return next(it for it in explained(**fields).dialects if it.library == library)


def test_transformers_gives_our_distribution_wherever_no_gap_is_named():
    model, ids, compared = tiny("llama"), torch.tensor([PROMPT]), 0
    logits = model(ids).logits[0, -1].tolist()
    for seed in range(120):
        fields = plain.random_knobs(random.Random(seed), 10) | {"penalize_stop": True, "logits": logits}
        if seed % 3:
            fields |= {"order": ORDERS["transformers"], "frequency_penalty": 0, "presence_penalty": 0}
            fields |= {"dry_multiplier": 0, "xtc_probability": 0, "top_n_sigma": 0}
        if seed % 10 == 1:
            fields[random.Random(seed).choice(["typical_p", "top_p"])] = 0
        ours = explained(**fields)
        if ours.dialects[0].gaps:
            continue
        config = eval(ours.dialects[0].arguments, {"GenerationConfig": GenerationConfig})
        config.update(max_new_tokens=1, output_scores=True, return_dict_in_generate=True)
        scores = model.generate(ids, generation_config=config).scores[0][0]
        theirs = scores.softmax(-1) if config.do_sample else (scores == scores.max()).float()
        assert ours.probs == pytest.approx(theirs.tolist(), abs=1e-5), fields
        compared += 1
    assert compared > 40


@needs("vllm")
def test_vllm_takes_our_arguments():
    vllm_on_cpu.install()
    from vllm import SamplingParams

    everything = dialect("vLLM", preset="balanced", frequency_penalty=2, presence_penalty=-2, logit_bias={3: -5})
    it = eval(everything.arguments, {"SamplingParams": SamplingParams})
    assert (it.temperature, it.top_k, it.top_p, it.min_p, it.repetition_penalty) == (0.8, 40, 0.9, 0.05, 1.15)
    assert (it.frequency_penalty, it.presence_penalty, it.logit_bias) == (2, -2, {3: -5})
    eval(dialect("vLLM", **BEYOND_VLLM).arguments, {"SamplingParams": SamplingParams})


def test_a_value_that_vllm_refuses_becomes_the_nearest_that_it_takes():
    spoken = dialect("vLLM", **BEYOND_VLLM, penalty_scope="output", penalize_stop=True)
    arguments = eval(spoken.arguments, {"SamplingParams": dict})
    assert 0 < arguments.pop("top_p") < 1e-6
    assert arguments == {"temperature": 2, "presence_penalty": 2, "frequency_penalty": -2}
    assert len(spoken.gaps) == 3
    assert "Its frequency_penalty cannot go beyond -2." in spoken.gaps


def test_llama_cpp_is_told_every_value_that_it_would_set_otherwise():
    """Its defaults are those of `common_params_sampling`, in its common/common.h."""
    theirs = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05}
    for seed in range(40):
        fields = plain.random_knobs(random.Random(seed), 10) | {"mirostat": seed % 3}
        ours = parse({"kind": "sample", **fields})
        told = theirs | json.loads(dialect("llama.cpp", **fields).arguments)
        assert all(told[name] == getattr(ours, name) for name in (*theirs, "mirostat"))


def test_llama_cpp_gets_no_empty_list_of_breakers_since_it_refuses_one():
    spoken = dialect("llama.cpp", dry_multiplier=1, dry_sequence_breakers=[])
    assert json.loads(spoken.arguments)["dry_sequence_breakers"] == [""]


def test_llama_cpp_gets_its_own_names_and_a_window_that_covers_the_text():
    fields = {"preset": "balanced", "typical_p": 0.9, "top_n_sigma": 2, "dry_multiplier": 0.8, "logit_bias": {3: -5}}
    assert json.loads(dialect("llama.cpp", **fields, xtc_probability=0.5).arguments) == {
        "samplers": ["penalties", "dry", "temperature", "top_n_sigma", "top_k", "typ_p", "min_p", "top_p", "xtc"],
        **{"logit_bias": [[3, -5]], "mirostat": 0},
        **{"repeat_penalty": 1.15, "repeat_last_n": 5, "frequency_penalty": 0, "presence_penalty": 0},
        **{"dry_multiplier": 0.8, "dry_base": 1.75, "dry_allowed_length": 2, "dry_penalty_last_n": 5},
        "dry_sequence_breakers": ["\n", ":", '"', "*"],
        **{"temperature": 0.8, "top_n_sigma": 2, "top_k": 40, "typical_p": 0.9, "min_p": 0.05, "top_p": 0.9},
        **{"xtc_probability": 0.5, "xtc_threshold": 0.1},
    }


@pytest.mark.parametrize(
    ("library", "fields", "words"),
    [
        ("transformers", {"min_p": 0.1, "top_p": 0.9}, "order is fixed: top-p, min-p"),
        ("transformers", {"frequency_penalty": 1}, "no frequency penalty"),
        ("transformers", {"repetition_penalty": 1.2}, "do not spare the stop token"),
        ("vLLM", {"typical_p": 0.5}, "no typical-p"),
        ("vLLM", {"temperature": 0.001}, "0.01"),
        ("vLLM", {"presence_penalty": 1}, "output only"),
        ("llama.cpp", {"no_repeat_ngram_size": 2}, "no n-gram block"),
        ("llama.cpp", {"mirostat": 2, "top_k": 3}, "runs only the logit bias and the temperature"),
        ("llama.cpp", {"dry_multiplier": 1}, "special tokens"),
    ],
)
def test_what_a_library_cannot_express_is_named(library, fields, words):
    assert any(words in gap for gap in dialect(library, **fields).gaps)


@pytest.mark.parametrize("library", ["transformers", "vLLM", "llama.cpp"])
def test_a_librarys_own_order_leaves_no_gap(library):
    assert dialect(library, preset="balanced", penalize_stop=True, order=ORDERS[library]).gaps == []
