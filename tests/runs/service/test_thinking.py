"""The switch for thinking, on a tiny model whose template switches as Qwen3's does."""

import json
import tomllib

import pytest
from tokenizers import processors
from transformers import AutoTokenizer

import playground
from playground.cli import main
from playground.errors import PlaygroundError
from playground.paths import MODELS
from tests.tiny_models import CHATML, offer_thinker, save_tiny

CHAT = [{"role": "user", "content": "Is the cat there?"}]
KINDS = [
    {"kind": "sample", "max_new_tokens": 1},
    {"kind": "distribution"},
    {"kind": "text", "text": "Yes"},
    {"kind": "beam", "max_new_tokens": 1},
    {"kind": "search", "max_new_tokens": 1},
]


def templated(folder, **switch):
    return AutoTokenizer.from_pretrained(folder).apply_chat_template(CHAT, add_generation_prompt=True, **switch)[
        "input_ids"
    ]


def prompt_ids(request):
    return [token.id for token in playground.run(request).prompt]


@pytest.mark.parametrize("request_", KINDS, ids=lambda request: request["kind"])
def test_each_kind_reads_the_prompt_that_transformers_writes_and_left_out_nothing_changes(host, request_):
    folder = offer_thinker(host)
    request = request_ | {"model": "qwen3-0.6b", "messages": CHAT}
    assert prompt_ids(request) == templated(folder)
    assert prompt_ids(request | {"thinking": True}) == templated(folder, enable_thinking=True)
    assert prompt_ids(request | {"thinking": False}) == templated(folder, enable_thinking=False) != templated(folder)


@pytest.mark.parametrize("request_", [*KINDS, {"kind": "weigh"}, {"kind": "choose", "n": 2}], ids=lambda it: it["kind"])
def test_a_constraint_turns_thinking_off(host, request_):
    folder = offer_thinker(host)
    request = request_ | {"model": "qwen3-0.6b", "messages": CHAT, "choices": ["Yes", "No"]}
    assert prompt_ids(request) == prompt_ids(request | {"thinking": True}) == templated(folder, enable_thinking=False)


@pytest.mark.parametrize("template_ends", ["", "<think>\n"])
def test_under_a_constraint_a_model_with_no_switch_is_given_an_empty_block(host, template_ends):
    folder = host.offer("mine", "llama", reasoning=["<think>", "</think>"])
    ending = "{% if add_generation_prompt %}" + template_ends + "{% endif %}"
    (folder / "chat_template.jinja").write_text(CHATML + ending)
    trace = playground.run({"kind": "sample", "model": "mine", "messages": CHAT, "choices": ["Yes"]})
    assert "".join(token.text for token in trace.prompt).endswith("assistant\n<think>\n\n</think>\n\n")
    assert (trace.outputs[0].text, trace.outputs[0].valid) == ("Yes", True)


def test_candidates_are_scored_after_the_closed_block(host):
    offer_thinker(host)
    asked = {"model": "qwen3-0.6b", "thinking": False}
    scored = playground.run(asked | {"kind": "score", "conversations": [CHAT], "candidates": ["Y", "N"]})
    raw = {"kind": "text", "messages": CHAT, "preset": "raw"}
    yes, no = (playground.run(asked | raw | {"text": text}).steps[0].choice.token.p for text in "YN")
    assert scored.outputs[0].probabilities["Y"] == pytest.approx(yes / (yes + no), rel=1e-3)


def test_a_reply_without_thinking_is_all_answer_and_a_sweep_can_try_both(host):
    offer_thinker(host)
    request = {"kind": "sample", "model": "qwen3-0.6b", "messages": CHAT, "max_new_tokens": 2, "force": {0: 70, 1: 71}}
    [output] = playground.run(request | {"thinking": False}).outputs
    assert (len(output.text), output.reasoning) == (2, "")
    sweep = {"field": "thinking", "values": [True, False]}
    on, off = playground.run({"kind": "compare", "runs": {"a": request}, "sweep": sweep}).steps
    assert off.logprobs == pytest.approx(output.logprobs, abs=1e-4)
    assert on.logprobs != pytest.approx(output.logprobs, abs=1e-4)


def test_the_command_line_has_the_switch(host, capsys):
    folder = offer_thinker(host)
    command = ["distribution", "--model", "qwen3-0.6b", "--messages", json.dumps(CHAT), "--json"]
    assert main([*command, "--no-thinking"]) == 0
    ids = [token["id"] for token in json.loads(capsys.readouterr().out)["prompt"]]
    assert ids == templated(folder, enable_thinking=False)


@pytest.mark.parametrize(("keys", "possible"), [({}, False), ({"reasoning": ["<think>", "</think>"]}, True)])
def test_a_model_with_no_switch_refuses_only_what_it_cannot_do(host, keys, possible):
    folder = host.offer("mine", "llama", **keys)
    request = {"kind": "distribution", "model": "mine", "messages": CHAT}
    assert prompt_ids(request | {"thinking": possible}) == templated(folder)
    with pytest.raises(PlaygroundError, match=r"thinking cannot be switched .* model mine.*leave thinking out"):
        playground.run(request | {"thinking": not possible})


@pytest.mark.parametrize(
    "plain", [{"kind": "sample", "prompt": "a"}, {"kind": "score", "prompts": ["a"], "candidates": ["b"]}]
)
def test_a_plain_prompt_has_no_switch(plain):
    with pytest.raises(PlaygroundError, match=r"thinking .* leave thinking out"):
        playground.run(plain | {"thinking": False})


def test_gemma_4_chat_opens_a_plain_prompt_with_one_start_token_though_its_tokenizer_adds_none(host):
    folder = save_tiny("gemma4", host.folder / "gemma")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(single="$A")
    tokenizer.save_pretrained(folder)
    host.write("gemma", **tomllib.loads((MODELS / "gemma4-e2b-it.toml").read_text()) | {"source": str(folder)})
    bare, request = AutoTokenizer.from_pretrained(folder).encode("the cat"), {"kind": "distribution", "model": "gemma"}
    assert tokenizer.bos_token_id not in bare
    assert prompt_ids(request | {"prompt": "the cat"}) == [tokenizer.bos_token_id, *bare]
    assert prompt_ids(request | {"prompt": "<bos>the cat"}) == [tokenizer.bos_token_id, *bare]
    assert prompt_ids(request | {"messages": CHAT}) == templated(folder)


@pytest.mark.parametrize(
    ("template_ends", "texts", "is_reasoning"),
    [
        ("", ["Hi"], False),
        ("", ["What is <think>"], False),
        ("<think>\n", ["Hi"], True),
        ("<think>\nLet me take this step by step, and check it.", ["What is </think>"], True),
        ("<think>\n\n</think>\n\n", ["Hi"], False),
        ("", ["Hi", "<think>This is a thought of many tokens, and"], True),
        ("<think>\n", ["Hi", "A thought.</think>So"], False),
    ],
)
def test_a_reply_begins_as_reasoning_only_if_its_own_turn_left_the_block_open(host, template_ends, texts, is_reasoning):
    folder = host.offer("mine", "llama", reasoning=["<think>", "</think>"])
    ending = "{% if add_generation_prompt %}" + template_ends + "{% endif %}"
    (folder / "chat_template.jinja").write_text(CHATML + ending)
    messages = [{"role": role, "content": text} for role, text in zip(("user", "assistant"), texts, strict=False)]
    request = {"kind": "sample", "model": "mine", "messages": messages, "max_new_tokens": 1, "force": {0: 70}}
    [output] = playground.run(request).outputs
    assert (output.reasoning, output.text) == (("g", "") if is_reasoning else ("", "g"))
