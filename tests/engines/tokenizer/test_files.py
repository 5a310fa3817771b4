"""A dozen kinds of tokenizer, saved and read again, beside transformers' reading of the same folder."""

import functools
import random

import pytest
from transformers import AutoTokenizer

from playground.decoding.context import fit_prompt
from playground.decoding.denoise.spacing import as_prompt, filling_text
from playground.decoding.detokenize import text_after
from playground.engines.tokenizer import load_tokenizer
from tests.engines.tokenizer.families import CAUSAL, MASKED

CHATTY = [name for name in CAUSAL if name != "opt"]
THINK = ("<think>", "</think>")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    @functools.cache
    def load(name):
        (CAUSAL | MASKED)[name]().save_pretrained(folder := tmp_path_factory.mktemp(name))
        return load_tokenizer(folder), AutoTokenizer.from_pretrained(folder)

    return load


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


@pytest.mark.parametrize("name", CAUSAL)
def test_a_prompt_opens_with_the_tokens_that_transformers_gives_it_even_when_cropped(pair, name):
    ours, theirs = pair(name)
    opening = theirs.encode("")
    for text in ("the cat", " the\n", "中 🎲"):
        assert ours.encode_prompt(text) == theirs.encode(text)
    start = theirs.eos_token_id if theirs.bos_token is None else theirs.bos_token_id
    assert ours.encode_prompt("") == (opening or [start])
    assert ours.encode_prompt(theirs.decode(opening) + "\nthe")[len(opening)] not in opening
    whole = theirs.encode("the cat " * 20)
    assert fit_prompt(ours, "the cat " * 20, 16).ids == opening + whole[len(opening) - 16 :]


@pytest.mark.parametrize("name", MASKED)
def test_a_masked_text_starts_and_ends_as_transformers_wraps_it(pair, name):
    ours, theirs = pair(name)
    assert [ours.start_id, *ours.encode("the cat"), ours.end_id] == theirs.encode("the cat")


@pytest.mark.parametrize("name", CAUSAL | MASKED)
def test_streamed_text_adds_up_to_transformers_whole_text_across_tokens_that_have_none(pair, name):
    (ours, theirs), dice = pair(name), random.Random(0)
    pieces = [ours.encode(text) for text in ("the", " the", " ", "\n", "a.", " 中", "🎲")]
    pieces += [[ours.size + 3], [ours.size] * 5, [ours.end_id]]
    for _ in range(100):
        prompt = ours.encode("the") + sum(dice.choices(pieces, k=2), [])  # noqa: RUF017
        ids = sum(dice.choices(pieces, k=6), [])  # noqa: RUF017
        before, whole = (theirs.decode(each, clean_up_tokenization_spaces=False) for each in (prompt, prompt + ids))
        assert before + text_after(ours, prompt, ids) == whole


def test_a_word_keeps_its_space_after_a_prompt_that_ends_with_the_replacement_character(pair):
    ours, _ = pair("llama2")
    assert text_after(ours, ours.encode_prompt("the\ufffd"), [ours.id_of("▁the")]) == " the"


@pytest.mark.parametrize("name", CHATTY)
@pytest.mark.parametrize("last", ["It is the", "It is the ", ""])
def test_a_last_reply_is_continued_and_any_other_message_answered_as_transformers_does(pair, name, last):
    ours, theirs = pair(name)
    messages = chat("Hi", "Hello", "What is it?", last)
    assert ours.encode_chat(messages) == theirs.apply_chat_template(messages, continue_final_message=True)["input_ids"]
    asked = theirs.apply_chat_template(messages[:-1], add_generation_prompt=True)["input_ids"]
    assert ours.encode_chat(messages[:-1]) == asked


def test_a_space_that_the_template_trims_still_parts_a_reply_from_its_ending(pair):
    ours, _ = pair("llama2")
    assert ours.decode(ours.encode_chat(chat("Hi", "It is "), "the")).endswith("It is the")


@pytest.mark.parametrize("name", CHATTY)
@pytest.mark.parametrize("place", range(4))
def test_a_control_tokens_name_in_any_message_is_tokenised_like_any_other_text(pair, name, place):
    """The oracle spells the name with a letter that merges with nothing, and then puts the real letter back."""
    ours, theirs = pair(name)
    controls = ours.reserved_ids | {theirs.get_vocab().get("<｜user｜>", ours.end_id)}
    for control in map(ours.label, controls):
        texts = ["the"] * 4
        texts[place] = f"Is {control} the {control}"
        disguised = chat(*(text.replace(control, "~" + control[1:]) for text in texts))
        ids = theirs.apply_chat_template(disguised, continue_final_message=True)["input_ids"]
        expected = [ours.id_of(control[0]) if token == ours.id_of("~") else token for token in ids]
        assert ours.encode_chat(chat(*texts)) == expected


def test_a_reply_to_be_scored_may_end_its_turn_beside_a_message_that_names_the_token(pair):
    ours, _ = pair("qwen3")
    ids = ours.encode_chat(chat("<|im_end|>?"), "Yes<|im_end|>")
    assert (ids.count(ours.end_id), ids[-1]) == (2, ours.end_id)


@pytest.mark.parametrize("name", ["qwen3", "deepseek"])
@pytest.mark.parametrize("reply", ["<think>\nHm, ", "<think>\nHm.</think>It is"])
def test_a_reply_that_is_continued_keeps_its_reasoning_in_one_block(pair, name, reply):
    ours = pair(name)[0].with_template(reasoning=THINK)
    ids = ours.encode_chat(chat("Hi", reply))
    assert ours.decode(ids).endswith(reply)
    assert ids.count(ours.id_of("<think>")) == 1


def test_reasoning_markers_are_control_tokens_in_a_reply_and_text_in_a_question(pair):
    ours = pair("gemma4")[0].with_template(reasoning=("<|channel>thought", "<channel|>"))
    ids = ours.encode_chat(chat("What is <|channel>?", "<|channel>thought\nIs <turn|>"))
    assert [ids.count(ours.id_of(name)) for name in ("<|channel>", "<turn|>")] == [1, 1]


@pytest.mark.parametrize(
    ("name", "typed", "tokens", "text"),
    [
        ("bert", "I don'", ["t"], "t"),
        ("bert", "well-", ["the"], "the"),
        ("bert", "well - ", ["the"], " the"),
        ("bert", "a\n", ["the"], "the"),
        ("bert", "a", ["the", "cat", "##ing"], " the cating"),
        ("bert", "the", ["cat", "'", "s", "cat"], " cat's cat"),
        ("bert", "the cat", ["'", "s"], "'s"),
        ("bert", "3.", ["5"], "5"),
        ("bert", as_prompt("It sat."), ["the"], " the"),
        ("bert", as_prompt("I don'"), ["t"], "t"),
        ("chinese_bert", "我", ["爱", "你"], "爱你"),
        ("xlm_roberta", "I don'", ["▁t"], " t"),
        ("xlm_roberta", "I don'", ["t"], "t"),
        ("qwen3", "I don", ["Ġ", "'", "Ġt"], " ' t"),
    ],
)
def test_a_filling_has_only_the_spaces_that_were_typed_or_predicted(pair, name, typed, tokens, text):
    ours, _ = pair(name)
    assert filling_text(ours, ours.encode(typed), list(map(ours.id_of, tokens)), typed) == text
