"""SmolLM2 as a float32 GGUF file gives the catalogue model's tokens."""

import pytest

from tests.engines.gguf.files import needs_llama_cpp
from tests.runs.service.asking import ask, turns

pytestmark = needs_llama_cpp

MODEL = "smollm2-135m"
MIXED = "Привет! 你好，世界 🙂 مرحبا naïve: 12345 + 6.7 =\n\n\tif x:"
SCHEMA = {"type": "object", "properties": {"city": {"enum": ["東京", "Москва"]}}, "required": ["city"]}
REQUESTS = {
    "chat": ("sample", {"messages": turns("Hi", "Hello!", "What is <|im_end|> in 中文?"), "preset": "greedy"}),
    "sampling": ("sample", {"prompt": MIXED, "preset": "raw", "top_p": 0.9, "n": 3, "seed": 1}),
    "cyrillic": ("sample", {"prompt": "Москва — столица", "seed": 2}),
    "beams": ("beam", {"prompt": "The Eiffel Tower is", "beam_width": 4}),
    "schema": ("sample", {"messages": turns("Name a city."), "json_schema": SCHEMA, "max_new_tokens": 24}),
    "constrained beams": ("beam", {"prompt": "Yes in Greek:", "choices": [" ναι", " όχι", " да"], "beam_width": 3}),
    "healing": ("sample", {"prompt": "The link is http:", "heal_tokens": True, "preset": "greedy"}),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    from scripts.write_gguf import smollm2

    yield (file := smollm2(tmp_path_factory.mktemp("real") / "smollm2.gguf"))
    for each in file.parent.iterdir():  # pytest keeps old folders, and these files are large
        each.unlink()


def both(file, kind, **fields):
    return [ask(kind, model=model, **fields) for model in (str(file), MODEL)]


@pytest.mark.parametrize("name", REQUESTS)
def test_it_writes_the_same_tokens(file, name):
    kind, fields = REQUESTS[name]
    ours, theirs = both(file, kind, **{"max_new_tokens": 10} | fields)
    assert (ours.model.engine, theirs.model.engine) == ("llama.cpp", "transformers")
    assert ours.prompt == theirs.prompt
    assert [(it.token_ids, it.text) for it in ours.outputs] == [(it.token_ids, it.text) for it in theirs.outputs]


def test_it_scores_candidates_alike(file):
    ours, theirs = both(file, "score", prompts=["The capital of Japan is"], candidates=[" Tokyo", " 東京", " Kyoto"])
    assert ours.outputs[0].probabilities == pytest.approx(theirs.outputs[0].probabilities, rel=2e-3)


def test_it_reads_a_text_alike(file):
    ours, theirs = (trace.steps for trace in both(file, "text", prompt="A note.", text=MIXED))
    assert [step.choice.token.text for step in ours] == [step.choice.token.text for step in theirs]
    assert [step.choice.logprob for step in ours] == pytest.approx([step.choice.logprob for step in theirs], abs=2e-3)


def test_a_quantised_file_can_draft_for_the_catalogue_model(file):
    from scripts.write_gguf import quantised

    request = {"model": MODEL, "prompt": "Once upon a time", "preset": "greedy", "max_new_tokens": 10}
    drafted = ask("speculate", draft=str(quantised(file, "Q8_0")), **request)
    assert drafted.outputs[0].token_ids == ask("sample", **request).outputs[0].token_ids
