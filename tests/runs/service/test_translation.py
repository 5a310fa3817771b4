"""Encoder-decoder models through every kind. The oracle is transformers, on the same weights."""

import threading

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import playground
from playground import PlaygroundError
from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.runs.requests.parsing import parse
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.runs.service.run import run_to_end
from playground.visitors import LOCAL
from tests.engines.translators import CONTEXT, END, OPEN, save_translator
from tests.runs.service.asking import answer, ask, turns

SOURCES = ["the cat sat.", "a dog ran off", "zebra"]


@pytest.fixture
def stock(small):
    """Offers `t5` and `bart`. Gives, for a name, the same model in transformers."""
    for family in ("t5", "bart"):
        save_translator(family, small.folder / family)
        small.write(family, source=f"./{family}", kind="encoder-decoder")
    return lambda name: Stock(small.folder / name)


class Stock:
    def __init__(self, source):
        self.model = AutoModelForSeq2SeqLM.from_pretrained(source, dtype=torch.float32).eval()
        self.tokenizer, config = AutoTokenizer.from_pretrained(source), self.model.generation_config
        self.opening = [config.decoder_start_token_id, *([OPEN] if config.forced_bos_token_id else [])]

    def generate(self, source, **options):
        ids = self.tokenizer(source, return_tensors="pt").input_ids
        if "num_beams" in options:  # A forced token would count towards the length that divides the score.
            options["decoder_input_ids"] = torch.tensor([self.opening])
        rows = self.model.generate(ids, do_sample=False, **options)[:, len(self.opening) :].tolist()
        return [row[: row.index(END) + 1] if END in row else row for row in rows]

    @torch.inference_mode()
    def logprobs(self, source, text):
        """Of the text's tokens, and then of the stop token."""
        ids = [*self.tokenizer.encode(text, add_special_tokens=False), END]
        inputs = self.tokenizer(source, return_tensors="pt").input_ids
        rows = self.model(inputs, decoder_input_ids=torch.tensor([self.opening + ids])).logits[0].log_softmax(-1)
        return [float(rows[len(self.opening) - 1 + at, token]) for at, token in enumerate(ids)]


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_greedy_text_equals_generate_and_penalties_cover_the_decoder_alone(stock, name):
    theirs, texts = stock(name), set()
    for source in SOURCES:
        for rules in ({}, {"repetition_penalty": 1.6}, {"no_repeat_ngram_size": 2}):
            knobs = {"preset": "greedy", "penalize_stop": True} | rules
            trace = ask("sample", model=name, prompt=source, max_new_tokens=12, **knobs)
            [expected] = theirs.generate(source, max_length=12 + len(theirs.opening), **rules)
            assert trace.outputs[0].token_ids == expected
            assert [token.id for token in trace.source] == theirs.tokenizer.encode(source)
            assert [token.id for token in trace.prompt] == theirs.opening
            texts.add(tuple(expected))
    assert len(texts) > 3


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_beams_equal_generate(stock, name):
    theirs = stock(name)
    for source, rules in zip(SOURCES, ({}, {"repetition_penalty": 1.4}, {"no_repeat_ngram_size": 2}), strict=True):
        options = {"max_new_tokens": 8, "num_return_sequences": 3, "early_stopping": True} | rules
        found = ask("beam", model=name, prompt=source, beam_width=3, scoring="transformers", **options).outputs
        assert [text.token_ids for text in found] == theirs.generate(source, num_beams=3, **options)


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_a_given_text_is_read_as_the_whole_output(stock, name):
    expected, about = stock(name).logprobs(SOURCES[0], "the cat is"), {"model": name, "add_spaces": True}
    read = answer("text", prompt=SOURCES[0], text="the cat is", **about)
    assert (read.text, read.logprobs) == ("the cat is", pytest.approx(expected[:-1], abs=1e-4))
    ranked = answer("score", prompts=SOURCES[:1], candidates=["the cat is", "no"], **about)
    assert ranked.logprobs["the cat is"] == pytest.approx(sum(expected), abs=1e-3)


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_a_fragment_pays_for_stopping_wherever_texts_are_ranked(stock, name):
    texts, about = ["the cat is", "the cat", ""], {"model": name, "prompt": SOURCES[0]}
    expected = [sum(stock(name).logprobs(SOURCES[0], text)) for text in texts]
    assert answer("choose", texts=texts, rules=["likelihood"], **about).scores == pytest.approx(expected, abs=1e-3)
    about |= {"choices": ["a", "cat"], "max_new_tokens": 9}
    drawn, beams = ask("choose", rules=["likelihood"], **about).details.samples, ask("beam", **about).details.ranking
    assert {it.token_ids[-1] for it in (*drawn, *beams, *ask("weigh", **about).steps)} == {END}


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_a_constraint_covers_the_text_and_not_the_space_that_spells_its_first_word(stock, name):
    about = {"model": name, "prompt": SOURCES[0], "choices": ["the cat", "cat"], "max_new_tokens": 9}
    texts = [*ask("sample", n=12, preset="raw", **about).outputs, *ask("beam", beam_width=8, **about).details.ranking]
    assert {(it.text, it.valid) for it in texts} == {("the cat", True), ("cat", True)}
    assert stock(name).tokenizer.encode("cat", add_special_tokens=False) in [it.token_ids for it in texts]
    assert sum(it.conditioned for it in ask("weigh", **about).outputs if it.text in about["choices"]) == pytest.approx(
        1
    )


def test_a_knob_needs_no_model_call_and_another_source_does(stock):
    def explain(source, **caller):
        request = parse({"kind": "distribution", "model": "t5", "prompt": source, "top_k": 3})
        return run_to_end(request, Caller(visitor=LOCAL, **caller)).steps[0].choice.leaders

    ask("sample", model="t5", prompt=SOURCES[0], max_new_tokens=2)
    cached = explain(SOURCES[0], cached_only=True)
    with pytest.raises(RowMissing):
        explain(SOURCES[1], cached_only=True)
    assert explain(SOURCES[1]) != cached == explain(SOURCES[0])


def test_a_long_source_loses_its_end_with_a_notice(stock):
    trace = ask("sample", model="bart", prompt="the " + "cat " * 60, max_new_tokens=CONTEXT + 5, logit_bias={END: -99})
    expected = stock("bart").tokenizer.encode(trace.request.prompt, truncation=True, max_length=CONTEXT)
    assert [token.id for token in trace.source] == expected
    assert "lost its last 15 tokens" in trace.notices[0]
    assert (trace.stats.prompt_tokens, trace.stats.new_tokens) == (CONTEXT, CONTEXT + 5)


def test_stop_before_the_source_is_read_leaves_an_empty_trace(stock):
    ask("sample", model="t5", prompt=SOURCES[0], max_new_tokens=1)
    (stop := threading.Event()).set()
    trace = run_to_end(parse({"kind": "beam", "model": "t5", "prompt": SOURCES[1]}), Caller(cancelled=stop))
    assert (trace.complete, trace.steps) == (False, [])


def test_a_trace_keeps_its_source_through_a_file_and_shows_it(stock, tmp_path):
    trace = ask("sample", model="t5", prompt=SOURCES[0], max_new_tokens=3)
    trace.save(tmp_path / "trace.json")
    assert playground.load(tmp_path / "trace.json").source == trace.source != []
    source, output, *_ = trace.digest()
    assert (source.title, "".join(span.text for span in source.spans)) == ("Source", SOURCES[0])
    assert "".join(span.text for span in output.spans).startswith(trace.outputs[0].text)


def test_comparing_detecting_and_an_amateur_work(stock):
    run = {"kind": "sample", "model": "t5", "prompt": SOURCES[0], "max_new_tokens": 5, "preset": "greedy"}
    [trial] = ask("compare", runs={"a": run}, judge="writer").steps
    assert (trial.token_ids, trial.judge) == (playground.run(run).outputs[0].token_ids, "writer")
    assert answer("detect", model="t5", text="the cat a b").scored == 3
    guided = playground.run(run | {"guidance_scale": 3, "amateur_model": "t5"})
    assert guided.outputs[0].token_ids == trial.token_ids  # a model has no lead over itself


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"kind": "sample", "messages": turns("hi")}, "give one prompt and no conversation"),
        ({"kind": "beam", "prompt": "a", "heal_tokens": True}, "heal_tokens needs a prompt that is continued"),
        ({"kind": "beam", "prompt": " "}, "prompt is empty"),
        ({"kind": "score", "prompts": SOURCES, "candidates": ["a"]}, "give one prompt"),
        ({"kind": "infill", "prefix": "a"}, "is an encoder-decoder model, and this needs a masked one"),
        ({"kind": "sample", "prompt": "a", "guidance_scale": 2}, "guidance_scale.*amateur_model"),
        ({"kind": "sample", "prompt": "a", "guidance_scale": 2, "amateur_model": "writer"}, "only one is an encoder"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(stock, fields, complaint):
    with pytest.raises(PlaygroundError, match=complaint):
        playground.run({"model": "t5"} | fields)


def test_it_cannot_judge_a_text_that_has_no_source(stock):
    with pytest.raises(PlaygroundError, match="judge: t5 is an encoder-decoder model"):
        ask("compare", runs={"a": {"kind": "infill", "prefix": "the"}}, judge="t5")


def test_a_folder_is_known_by_its_config_and_runs_without_threads(stock, small):
    folder, registry().threads = str(save_translator("marian", small.folder / "marian")), False
    assert catalogue().find(folder, trusted=True).kind == "encoder-decoder"
    found = answer("sample", model=folder, prompt=SOURCES[0], preset="greedy", max_new_tokens=6)
    assert [found.token_ids] == stock("marian").generate(SOURCES[0], max_new_tokens=6)


def test_t5_small_equals_generate():
    theirs = Stock("google-t5/t5-small")
    for source in (
        "translate English to French: The old keeper climbed the stairs, and watched the ships.",
        "summarize: It rained all week. The river rose, and the town closed its two bridges until Sunday.",
    ):
        about = {"model": "t5-small", "prompt": source, "max_new_tokens": 24}
        greedy = answer("sample", preset="greedy", **about)
        assert [greedy.token_ids] == theirs.generate(source, max_new_tokens=24)
        assert greedy.text == theirs.tokenizer.decode(
            greedy.token_ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        beams = ask("beam", scoring="transformers", num_return_sequences=4, **about).outputs
        options = {"num_beams": 4, "num_return_sequences": 4, "early_stopping": True, "max_new_tokens": 24}
        assert [text.token_ids for text in beams] == theirs.generate(source, **options)


def test_what_t5_has_no_token_for_is_named():
    plain = {"model": "t5-small", "prompt": "translate English to German: a b"}
    odd = plain | {"prompt": "translate English to German: a < b { 你好 < </s>"}
    assert ask("sample", **plain, max_new_tokens=1).notices == []
    [notice] = ask("sample", **odd, max_new_tokens=1).notices
    assert "no token for “<”, “{”, “你好” in the source" in notice
    for kind, fields in (("text", {"text": "a {"}), ("choose", {"texts": ["a {", "a"]})):
        assert "no token for “{” in your text" in " ".join(ask(kind, **plain, **fields).notices)
