import math

import pytest

from playground.engines.tokenizer import load_tokenizer
from playground.errors import PlaygroundError
from tests.runs.service.asking import PETS, answer, ask, prompt_text, turns

pytestmark = pytest.mark.usefixtures("small")


@pytest.fixture
def forcing(small):
    tokenizer = load_tokenizer(small.folder / "writer")
    return lambda text: dict(enumerate(tokenizer.encode_prompt(text)))


def test_a_stop_token_is_among_the_ids_and_not_in_the_text():
    output = answer("sample", table=PETS, prompt="The", preset="greedy")
    assert (output.text, output.token_ids[-1], output.finish_reason) == (" nice woman", 1, "stop")
    assert output.logprobs == pytest.approx([math.log(0.5), math.log(0.4), 0])
    assert output.perplexity == pytest.approx(5 ** (1 / 3))


def test_stop_token_ids_add_to_the_models_own():
    [nice, woman, _] = answer("sample", table=PETS, prompt="The", preset="greedy").token_ids
    output = answer("sample", table=PETS, prompt="The", preset="greedy", stop_token_ids=[woman])
    assert (output.text, output.token_ids) == (" nice", [nice, woman])
    assert answer("sample", table=PETS, prompt="The dog has", stop_token_ids=[woman]).token_ids == [1]


@pytest.mark.parametrize(("fields", "reason"), [({}, "length"), ({"stop": "ma"}, "stop"), ({"stop": "nx"}, "length")])
def test_the_last_token_allowed_can_still_stop(fields, reason):
    output = answer("sample", table=PETS, prompt="The", preset="greedy", max_new_tokens=2, **fields)
    assert (output.text, output.finish_reason) == (" nice wo" if reason == "stop" else " nice woman", reason)


def test_a_branch_keeps_its_earlier_steps_and_each_sequence_its_dice():
    alone = answer("sample", prompt="a", max_new_tokens=8).token_ids
    first, second = ask("sample", prompt="a", max_new_tokens=8, n=2, force={5: 7}).outputs
    assert first.token_ids[:6] == [*alone[:5], 7] != second.token_ids[:6]


def test_a_skipped_stage_and_a_loop_are_reported():
    trace = ask("sample", table="a: b 1\nb: a 1", prompt="a", no_repeat_ngram_size=2, max_new_tokens=14)
    assert trace.notices == ["The n-gram block would have removed every token, so it was skipped at 12 steps."]
    assert (trace.outputs[0].loop.start, trace.outputs[0].loop.period) == (0, 2)


def test_long_input_is_cropped_and_a_full_context_slides():
    trace = ask("sample", prompt="x" * 100 + "y" * 512, max_new_tokens=3)
    assert prompt_text(trace) == "y" * 512
    assert ["100 tokens" in trace.notices[0], "older half" in trace.notices[1]] == [True, True]
    first, second, _ = trace.outputs[0].token_ids
    half = answer("distribution", prompt="y" * 256, generated=[first], watch=[second], preset="raw")
    assert math.log(half.probs[0]) == pytest.approx(trace.outputs[0].logprobs[1], abs=1e-4)


def test_a_long_chat_keeps_its_system_message():
    trace = ask("sample", messages=turns("old" * 200, "reply", "new", system="Be kind."), max_new_tokens=1)
    assert prompt_text(trace) == prompt_text(ask("distribution", messages=turns("new", system="Be kind.")))
    assert "2 messages" in trace.notices[0]


def test_reasoning_streams_apart_from_the_answer(forcing):
    trace = ask("sample", messages=turns("Hi"), force=forcing("<think>嗯</think>\n\nYes 🎲<|im_end|>"))
    assert (trace.outputs[0].reasoning, trace.outputs[0].text) == ("嗯", "Yes 🎲")
    assert [step.text for step in trace.steps if step.text] == list("Yes 🎲")


@pytest.mark.parametrize("reply", ["<think>hm</think>\nYes", "hm</think>Yes", "Yes<think>and so on"])
def test_reasoning_stays_out_of_later_turns(reply):
    sent = prompt_text(ask("distribution", messages=turns("<think>?", reply, "Why?")))
    assert sent == prompt_text(ask("distribution", messages=turns("<think>?", "Yes", "Why?")))
    assert "<think>?" in sent


def test_a_model_without_a_template_refuses_messages(small):
    (small.folder / "writer/chat_template.jinja").unlink()
    with pytest.raises(PlaygroundError, match=r"writer has no chat template.*messages"):
        ask("sample", messages=turns("Hi"))


def test_a_pasted_text_shows_which_tokens_the_knobs_could_not_have_written():
    output = answer("text", table=PETS, prompt="The", text="car is", preset="raw", top_k=2)
    assert (output.text, output.removed_by) == (" car is", ["top_k", None])
    assert output.perplexity == pytest.approx((0.1 * 0.3) ** -0.5)
    assert "by chance" in ask("text", table=PETS, text="The", xtc_probability=0.5).notices[0]


def test_a_token_that_xtc_removes_only_by_chance_is_not_impossible():
    fields = {"table": PETS, "prompt": "The", "text": "nice guy", "preset": "raw", "xtc_threshold": 0.35}
    assert answer("text", **fields, xtc_probability=1).removed_by == ["xtc", None]
    traces = [ask("text", **fields, xtc_probability=0.5, seed=seed) for seed in range(8)]
    assert {trace.steps[0].choice.token.removed_by for trace in traces} == {"xtc", None}
    assert all(trace.outputs[0].removed_by == [None, None] for trace in traces)
    assert answer("text", **fields, xtc_probability=0.5, top_k=1).removed_by == [None, "top_k"]


def test_a_pasted_text_comes_back_as_typed_even_if_it_ends_in_a_replacement_character():
    assert answer("text", text="a\ufffd b\ufffd").text == "a\ufffd b\ufffd"


def test_a_pasted_text_gets_the_probabilities_that_sampling_it_would(forcing):
    force = forcing(" the 中文 <b>")
    sampled = answer("sample", messages=turns("Hi"), force=force, max_new_tokens=len(force))
    read = answer("text", messages=turns("Hi"), text=" the 中文 <b>")
    assert (read.text, read.token_ids) == (sampled.text, sampled.token_ids)
    assert read.logprobs == pytest.approx(sampled.logprobs, abs=1e-4)


@pytest.mark.parametrize("start", ["", "x", "x" * 600], ids=["nothing before", "short", "cropped"])
def test_a_token_that_straddles_prompt_and_text_is_read_once(start):
    trace = ask("text", prompt=start + " t", text="he.")
    assert [step.choice.token.text for step in trace.steps] == [" the", "."]
    assert trace.prompt[-1].text == (start[-1:] or "<|im_end|>")
