"""Greedy and beam search on real weights, against `generate`."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from playground.engines.loading.catalogue import catalogue
from tests.runs.service.asking import ask, turns

GPT2, SMOL = "gpt2", "smollm2-135m"


@pytest.fixture(scope="module")
def theirs(request):
    return AutoModelForCausalLM.from_pretrained(catalogue().entries[request.param].source, dtype=torch.float32).eval()


def generate(model, trace, **arguments):
    """(new token ids up to the stop token, score) of each result."""
    ids, stop = torch.tensor([[token.id for token in trace.prompt]]), model.generation_config.eos_token_id
    shared = trace.request.model_dump(include={"max_new_tokens", "repetition_penalty", "no_repeat_ngram_size"})
    arguments |= shared | {"do_sample": False, "output_scores": True, "return_dict_in_generate": True}
    result = model.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=stop, **arguments)
    texts = [
        text[: text.index(stop) + 1] if stop in text else text for text in result.sequences[:, ids.shape[1] :].tolist()
    ]
    return texts, result.get("sequences_scores")


def cases(*rows):
    return pytest.mark.parametrize(
        ("theirs", "fields"), [(model, {"model": model} | fields) for model, fields in rows], indirect=["theirs"]
    )


@cases(
    (GPT2, {"prompt": "The meaning of life is"}),
    (GPT2, {"prompt": "", "repetition_penalty": 1.3}),
    (GPT2, {"prompt": "one two one two one", "no_repeat_ngram_size": 2}),
    (SMOL, {"prompt": "你好 🎲 means"}),
    (SMOL, {"messages": turns("What is 10 times 10?"), "repetition_penalty": 1.5}),
)
def test_greedy_and_a_beam_of_one_equal_generate(theirs, fields):
    trace = ask("sample", **fields, preset="greedy", penalize_stop=True, max_new_tokens=12)
    narrow = ask("beam", **fields, beam_width=1, max_new_tokens=12)
    assert [trace.outputs[0].token_ids] == [narrow.outputs[0].token_ids] == generate(theirs, trace)[0]


@cases(
    (GPT2, {"prompt": "The dog", "beam_width": 2, "repetition_penalty": 1.3}),
    (GPT2, {"prompt": "To be or not to be", "beam_width": 6, "no_repeat_ngram_size": 2, "length_penalty": 0.5}),
    (GPT2, {"prompt": "Thanks for reading!", "beam_width": 3, "early_stopping": False, "length_penalty": 0}),
    (GPT2, {"prompt": "All rights reserved.", "beam_width": 4, "no_repeat_ngram_size": 1, "length_penalty": -1}),
    (SMOL, {"messages": turns("Say hello."), "beam_width": 2}),
    (SMOL, {"messages": turns("Say hello."), "beam_width": 2, "early_stopping": False, "length_penalty": 2}),
    (SMOL, {"messages": turns("What is 2 + 2?"), "beam_width": 3, "early_stopping": False, "length_penalty": -1}),
    (SMOL, {"messages": turns("Is ice hot?"), "beam_width": 4, "repetition_penalty": 1.2, "no_repeat_ngram_size": 3}),
)
def test_beam_search_equals_generate(theirs, fields):
    width = fields["beam_width"]
    trace = ask("beam", **fields, scoring="transformers", max_new_tokens=14, num_return_sequences=width)
    texts, scores = generate(
        theirs,
        trace,
        num_beams=width,
        num_return_sequences=width,
        length_penalty=trace.request.length_penalty,
        early_stopping=trace.request.early_stopping or "never",
    )
    assert [output.token_ids for output in trace.outputs] == texts
    assert [output.score for output in trace.outputs] == pytest.approx(scores.tolist(), rel=1e-3)
