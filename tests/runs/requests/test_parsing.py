import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.registry import KINDS
from playground.runs.requests import Knobs, Message, parse
from playground.runs.requests.parsing import read_json

HELLO = [{"role": "user", "content": "Hello"}]
NEEDED = {"text": {"text": "a"}, "score": {"prompts": ["a"], "candidates": ["b"]}}
NEEDED |= {"compare": {"runs": {"a": {"kind": "sample"}}}, "detect": {"text": "a"}}
NEEDED |= {"prevent": {"generated": [1]}, "response": {"replies": [{"text": "", "tokens": []}]}}
NEEDED["accuracy"] = {"questions": [{"question": "a", "answer": "b"}]}
NEEDED["weigh"] = {"regex": "a"}
DENOISE = {"steps": 16, "temperature": 0.7, "top_k": 40, "policy": "confidence", "threshold": 0.85, "seed": 42}


def request(kind="sample", **fields):
    return parse({"kind": kind} | NEEDED.get(kind, {}) | fields)


def refusal(kind="sample", **fields):
    with pytest.raises(PlaygroundError) as caught:
        request(kind, **fields)
    return str(caught.value)


@pytest.mark.parametrize(
    ("kind", "defaults"),
    [
        ("sample", {"max_new_tokens": 50, "n": 1, "seed": 42, "penalty_scope": "all", "penalize_stop": False}),
        ("distribution", {"xtc_threshold": 0.1, "dry_base": 1.75, "dry_allowed_length": 2, "precision": "auto"}),
        ("beam", {"beam_width": 4, "max_new_tokens": 50, "length_penalty": 1, "no_repeat_ngram_size": 0}),
        ("beam", {"repetition_penalty": 1, "early_stopping": True, "num_return_sequences": 1, "scoring": "gnmt"}),
        ("infill", DENOISE | {"missing_tokens": 3, "allow_eos": False}),
        ("continue", DENOISE | {"max_new_tokens": 64, "block_size": 16, "window": 128, "allow_eos": True}),
        ("score", {"temperature": 1, "temperature_on": "total"}),
    ],
)
def test_defaults_are_filled_in(kind, defaults):
    assert request(kind).model_dump(include=set(defaults)) == defaults


@pytest.mark.parametrize(
    ("fields", "knobs"),
    [
        ({}, (0.8, 40, 0.9, 0.05, 1.15)),
        ({"messages": None, "top_k": None, "preset": None}, (0.8, 40, 0.9, 0.05, 1.15)),
        ({"messages": HELLO}, (0.7, 20, 0.95, 0, 1)),
        ({"preset": "diverse"}, (1, 50, 0.95, 0, 1)),
        ({"preset": "raw", "messages": HELLO}, (1, 0, 1, 0, 1)),
        ({"preset": "greedy"}, (0, 0, 1, 0, 1)),
        ({"top_k": 0, "min_p": 0}, (0.8, 0, 0.9, 0, 1.15)),
    ],
)
def test_a_given_field_overrides_the_preset(fields, knobs):
    it = request(**fields)
    assert (it.temperature, it.top_k, it.top_p, it.min_p, it.repetition_penalty) == knobs


def test_a_conversation_gets_a_longer_reply():
    assert request(messages=HELLO).max_new_tokens == 512
    assert SampleRequest(messages=[Message(role="user", content="Hello")]).max_new_tokens == 512


def test_named_stages_trade_places_and_the_others_keep_theirs():
    order = Knobs(order=["top_p", "penalties", "temperature"]).running_order()
    assert " ".join(order) == (
        "constraint guidance logit_bias watermark top_p dry no_repeat_ngram penalties top_n_sigma top_k typical_p "
        "min_p temperature epsilon eta xtc mirostat"
    )


@pytest.mark.parametrize("seed", [2**63 - 1, str(2**63 - 1)])
def test_the_largest_seed_survives_json(seed):
    assert parse(read_json(request(seed=seed).model_dump_json())).seed == 2**63 - 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_request_survives_json_and_has_help_for_every_field(kind):
    it = request(kind)
    assert parse(read_json(it.model_dump_json())) == parse(it) == it
    assert all(field.title and field.description for name, field in type(it).model_fields.items() if name != "kind")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"top_p": 1.5}, "top_p must be at most 1, not 1.5."),
        ({"repetition_penalty": 0}, "repetition_penalty must be at least 0.01, not 0."),
        ({"temperature": math.nan}, "temperature must be a finite number, not nan."),
        ({"temperature": "hot"}, "temperature must be a number, not 'hot'."),
        ({"top_k": 2.5}, "top_k must be a whole number, not 2.5."),
        ({"n": True}, "n must be a number, not true or false."),
        ({"n": 10**5000}, "n has too many digits: use a smaller number."),
        ({"seed": 2**63}, "seed must be at most 9,223,372,036,854,775,807, not 9223372036854775808."),
        ({"penalize_stop": "maybe"}, "penalize_stop must be true or false, not 'maybe'."),
        ({"prompt": ["a"]}, "prompt must be text, not a list."),
        ({"prompt": "a\ud800"}, "prompt holds half of a character: type it again."),
        ({"stop": ["\ud800"]}, "stop.0 holds half of a character: type it again."),
        ({"stop": [""]}, "stop.0 is empty: type something."),
        ({"stop": [None]}, "stop.0 must be text, not null."),
        ({"stop": ["a" * 1001]}, "stop.0 is too long: give at most 1,000 characters."),
        ({"stop": ["a"] * 65}, "stop is too long: give at most 64 entries."),
        ({"force": {"first": 3}}, "Each key of force must be a whole number, not 'first'."),
        ({"force": {"50": 3}}, "force names step 50, which is never reached: raise max_new_tokens."),
        ({"logit_bias": [1]}, "logit_bias must be an object, not a list."),
        ({"order": ["top_k", "top_k"]}, "order names top_k twice: name each stage at most once."),
        ({"penalty_scope": "outputs"}, "penalty_scope must be all or output, not 'outputs'. Did you mean output?"),
        ({"temprature": 1, "top_p": 7}, "temprature is not a field of this sample request. Did you mean temperature?"),
        ({"zz\n": None}, "'zz\\n' is not a field of this sample request. Leave it out."),
        ({"messages": []}, "messages is empty: give at least one entry."),
        ({"messages": ["Hi"]}, "messages.0 must be an object, not 'Hi'."),
        ({"messages": [{"role": "user"}]}, "messages.0.content is missing: add it."),
        ({"messages": [{"rol": "user"}]}, "messages.0: rol is not a field of a message. Did you mean role?"),
        ({"messages": HELLO, "prompt": ""}, "Give prompt or messages, not both."),
        ({"kind": "infill", "pins": {"0": 1.5}}, "pins.0 must be a whole number, not 1.5."),
        ({"kind": "compare", "runs": {"a": {}}}, "runs.a needs a kind: sample, text, beam, infill or continue."),
        ({"kind": "compare", "runs": {"a": {"kind": "sample", "n": 0}}}, "runs.a.n must be at least 1, not 0."),
        (
            {"kind": "compare", "runs": {"a": {"kind": "infill", "pins": {"0": []}}}},
            "runs.a.pins.0 must be a whole number, not a list.",
        ),
        ({"kind": "compare", "sweep": {"field": "top_p", "values": [2]}}, "sweep: top_p must be at most 1, not 2."),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_a_refusal_is_one_plain_line(fields, message):
    assert refusal(**fields) == message


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("smaple", {}, "Did you mean sample?"),
        ("sample", {"table": "a: b 1", "model": "gpt2"}, "leave out model"),
        ("distribution", {"probs": [0, 0]}, "probs are all 0"),
        ("distribution", {"probs": [0.5, -0.5]}, "probs.1 must be at least 0"),
        ("distribution", {"probs": [1], "logits": [1]}, "probs or logits, not both"),
        ("distribution", {"probs": [1], "model": "gpt2"}, "takes no model"),
        ("distribution", {"probs": [1], "labels": ["a", "b"]}, "labels has 2 names"),
        ("distribution", {"history": [1]}, "history"),
        ("beam", {"num_return_sequences": 5}, "num_return_sequences must be at most beam_width"),
        ("infill", {"missing_tokens": 65}, "missing_tokens must be at most 64"),
        ("infill", {"text": "no gap here"}, "text has no gap"),
        ("infill", {"text": "a [gap 0] b"}, "at least 1 token"),
        ("infill", {"text": "[gap 40] and [gap 25]"}, "at most 64 in all"),
        ("infill", {"text": "[gap]", "prefix": "a"}, "not both"),
        ("infill", {"pins": {3: 7}}, "pins names position 3"),
        ("continue", {"max_new_tokens": 257}, "max_new_tokens must be at most 256"),
        ("continue", {"window": 17}, "window must be at least 18"),
        ("score", {"candidates": ["a", "b", "a"]}, "candidates holds 'a' twice"),
        ("score", {"conversations": [HELLO]}, "either prompts or conversations"),
        ("compare", {"sweep": {"field": "top-p", "values": [1]}}, "Did you mean top_p?"),
        ("compare", {"sweep": {"field": "seed", "values": [1]}, "seeds": [2]}, "sweep and seeds"),
        ("compare", {"runs": {"a": {"kind": "infill"}}, "prompts": ["a"]}, "leave prompts out"),
    ],
)
def test_fields_that_make_no_sense_are_refused(kind, fields, words):
    assert words in refusal(kind, **fields)


def test_a_request_object_is_refused_in_the_same_words():
    with pytest.raises(PlaygroundError, match=r"^messages.0.content is missing: add it.$"):
        SampleRequest(messages=[{"role": "user"}])


@pytest.mark.parametrize("text", ['{"kind": ', "", "[" * 100_000, "1" * 5000, b"\xff\xfe\xfd", "[1]", "null"], ids=len)
def test_what_is_not_a_json_object_is_refused(text):
    with pytest.raises(PlaygroundError, match="JSON"):
        parse(read_json(text))


WORDS = st.sampled_from(["kind", "sample", "infill", "role", "user", "content", "field", "values", "0", "\ud800", "\n"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


@pytest.mark.parametrize("kind", KINDS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(value=VALUES)
def test_any_value_in_any_field_is_taken_or_refused_by_name(kind, value):
    for name in KINDS[kind].request.model_fields.keys() - {"kind"}:
        message = None
        with contextlib.suppress(pytest.fail.Exception):
            message = refusal(kind, **{name: value})
        if message is None:
            assert request(kind, **{name: value}).model_dump_json()
        else:
            assert name in message
            assert message.isprintable()
            assert not any(leak in message for leak in ("should", "plain JSON", "function-", "constrained", "[key]"))
