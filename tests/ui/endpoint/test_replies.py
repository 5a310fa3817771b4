"""The real `openai` client against the endpoint. Its own types check each shape, and transformers the numbers."""

import itertools
import json
import math
import random
from typing import Literal

import openai
import pydantic
import pytest
import torch
from openai.types import Completion, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from transformers import AutoTokenizer

import playground
from playground.files.links import fingerprint, read_link
from playground.runs.service import zerogpu
from playground.wording import spelt, unspelt
from tests.tiny_models import reference

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of legacy completions

CHAT = [{"role": "user", "content": "Is the cat there?"}]
TOY = {"table": "a: b 0.7, c 0.3\nb: c 1\nc: <end> 1"}


def ask(site, chat, rivals=None, **fields):
    if chat:
        logprobs = {} if rivals is None else {"logprobs": True, "top_logprobs": rivals}
        return site.client.chat.completions.create(**{"model": "writer", "messages": CHAT} | logprobs | fields)
    return site.client.completions.create(**{"model": "writer", "prompt": "The cat", "logprobs": rivals} | fields)


def link_of(reply):
    return read_link(reply.playground["link"])


def ids_of(site, text):
    return AutoTokenizer.from_pretrained(site.folder).encode(text)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("chat", [True, False], ids=["chat", "legacy"])
def test_an_opened_reply_agrees_with_the_trace_of_the_run_that_its_link_holds(site, chat, stream):
    dice, ends = random.Random(0), set()
    for seed in range(12):
        knobs = {"temperature": dice.choice([0, 0.7, 1.5]), "top_p": dice.choice([0.5, 1]), "n": dice.randint(1, 3)}
        rivals, stop = dice.randint(2, 10), [dice.choice("abcdefgh"), "\ufffd\ufffd"]
        if stream:
            knobs |= {"stream": True, "stream_options": {"include_usage": True}}
        answer = ask(site, chat, rivals, seed=seed, stop=stop, max_tokens=12, **knobs)
        parts = list(answer) if stream else [answer]
        link, opened = link_of(parts[-1]), playground.from_response(parts)
        trace = playground.run(link.request)

        assert (link.request.seed, link.request.n, link.request.stop) == (seed, knobs["n"], stop)
        assert (link.request.temperature, link.request.top_p) == (knobs["temperature"], knobs["top_p"])
        assert (link.fingerprint, link_of(parts[0]).request) == (fingerprint(trace), link.request)
        for theirs, ours in zip(opened.outputs, trace.outputs, strict=True):
            assert (theirs.text, theirs.finish_reason) == (ours.text, ours.finish_reason)
            assert theirs.logprobs == pytest.approx(ours.logprobs, abs=1e-4)
            ends.add(ours.finish_reason)
        for theirs, ours in zip(opened.steps, sorted(trace.steps, key=lambda it: it.sequence), strict=True):
            assert theirs.token == ours.choice.token.text
            assert theirs.best_rank <= ours.choice.rank <= (theirs.worst_rank or math.inf)
            leaders = ours.choice.leaders[: len(theirs.listed)]
            assert [it.text for it in theirs.listed] == [it.text for it in leaders]
            assert [it.p for it in theirs.listed] == pytest.approx([it.p for it in leaders], rel=1e-3)
            assert len(leaders) == rivals or (not chat and len(leaders) == rivals - 1)
        usage, written = parts[-1].usage, sum(len(it.token_ids) for it in trace.outputs)
        assert (usage.prompt_tokens, usage.completion_tokens) == (len(trace.prompt), written)
        assert usage.total_tokens == len(trace.prompt) + written
    assert ends == {"stop", "length"}


def test_each_shape_passes_the_clients_own_types(site):
    ChatCompletion.model_validate(ask(site, True, 2, max_tokens=3, n=2).to_dict(), strict=True)
    Completion.model_validate(ask(site, False, 2, n=2).to_dict(), strict=True)
    chunks = list(ask(site, True, 2, max_tokens=3, stream=True))
    for chunk in chunks:
        ChatCompletionChunk.model_validate(chunk.to_dict(), strict=True)
    assert [it.choices[0].finish_reason for it in chunks] == [None] * 4 + ["length"]
    assert (chunks[0].choices[0].delta.role, len({it.id for it in chunks})) == ("assistant", 1)
    assert ask(site, True, max_tokens=1).choices[0].logprobs is None

    names = [Model.model_validate(it.to_dict(), strict=True).id for it in site.client.models.list()]
    assert {"writer", "gpt2", "t5-small"} <= set(names)
    assert not {"filler", "modernbert"} & set(names)
    assert site.client.models.retrieve("writer").id == "writer"


def test_logprobs_are_the_models_own_whatever_the_knobs(site):
    favoured = dict.fromkeys(map(str, range(70, 82)), 30)
    reply = ask(site, True, 20, max_tokens=1, temperature=0.3, logit_bias=favoured, extra_body={"force": {0: 70}})
    prompt = AutoTokenizer.from_pretrained(site.folder).apply_chat_template(CHAT, add_generation_prompt=True)
    with torch.no_grad():
        expected = reference(site.folder)(torch.tensor([prompt["input_ids"]])).logits[0, -1].log_softmax(-1)
    [entry] = reply.choices[0].logprobs.content
    assert entry.logprob == pytest.approx(expected[70].item(), abs=1e-4)
    assert [it.logprob for it in entry.top_logprobs] == pytest.approx(expected.topk(20).values.tolist(), abs=1e-4)


def test_a_character_that_is_split_over_tokens_is_spelt_in_bytes(site):
    ids = ids_of(site, "a你b")
    forced = {"max_tokens": len(ids), "extra_body": {"force": dict(enumerate(ids))}}
    [choice] = ask(site, True, 0, **forced).choices
    assert (
        bytes(byte for it in choice.logprobs.content for byte in it.bytes).decode() == choice.message.content == "a你b"
    )
    chunks = [it.choices[0] for it in ask(site, False, 0, stream=True, **forced) if it.choices[0].logprobs]
    assert [(it.text, *it.logprobs.tokens, *it.logprobs.text_offset) for it in chunks] == [
        ("a", "a", 7),
        ("", "bytes:\\xe4", 8),
        ("", "bytes:\\xbd", 8),
        ("你", "bytes:\\xa0", 8),
        ("b", "b", 9),
    ]
    dice = random.Random(0)
    assert all(unspelt(spelt(it)) == it for it in [b"<0x41>", *(dice.randbytes(4) for _ in range(500))])


def test_the_defaults_are_openais_and_each_run_gets_a_seed_of_its_own(site, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_TOTAL_TOKENS", "40")
    replies = [ask(site, False), ask(site, True, n=2), ask(site, True, max_completion_tokens=3, seed=None, model="")]
    requests = [link_of(it).request for it in replies]
    assert [it.max_new_tokens for it in requests] == [16, 20, 3]
    assert {(it.temperature, it.top_p, it.top_k, it.min_p, it.repetition_penalty) for it in requests} == {
        (1, 1, 0, 0, 1)
    }
    assert [it.playground["seed"] for it in replies] == [it.seed for it in requests]
    assert len({it.seed for it in requests}) == 3
    assert replies[2].model == requests[2].model == "writer"
    assert playground.run(requests[0]).outputs[0].text == replies[0].choices[0].text
    assert len({ask(site, False, seed=-5).choices[0].text for _ in "ab"}) == 1


def test_openais_penalties_leave_the_prompt_out_and_our_own_knobs_pass_through(site):
    toy = {"model": "", "prompt": "a", "temperature": 0, "max_tokens": 2, "presence_penalty": 2}
    table = {"table": "a: a 0.6, b 0.4\nb: b 1"}
    assert ask(site, False, **toy, extra_body=table).choices[0].text == " a b"
    assert ask(site, False, **toy, extra_body=table | {"penalty_scope": "all"}).choices[0].text == " b b"
    reply = ask(site, False, model="", prompt=["a"], n=20, seed=1, extra_body=TOY | {"min_p": 0.5})
    assert {(it.text, it.finish_reason) for it in reply.choices} == {(" b c", "stop")}


def test_messages_may_come_in_parts_and_a_reply_may_be_sent_back_as_it_came(site):
    ids = ids_of(site, "<think>hm</think>yes<|im_end|>")
    thought = {"max_tokens": 20, "extra_body": {"force": dict(enumerate(ids))}}
    message = ask(site, True, **thought).choices[0].message
    assert (message.reasoning_content, message.content) == ("hm", "yes")
    with site.client.chat.completions.stream(model="writer", messages=CHAT, logprobs=True, **thought) as stream:
        [choice] = stream.get_final_completion().choices
    assert (choice.message.reasoning_content, choice.message.content) == ("hm", "yes")
    assert len(choice.logprobs.content) == len(ids)

    parts = [{"type": "text", "text": text} for text in ("One", "Two")]
    messages = [{"role": "developer", "content": parts[:1]}, *CHAT, message, {"role": "user", "content": parts}]
    harmless = {"tools": [], "tool_choice": "none", "store": False, "user": "x", "response_format": {"type": "text"}}
    request = link_of(ask(site, True, messages=messages, max_tokens=1, **harmless)).request
    assert [(it.role, it.content) for it in request.messages] == [
        ("system", "One"),
        ("user", "Is the cat there?"),
        ("assistant", "yes"),
        ("user", "One\nTwo"),
    ]


def test_response_format_holds_the_reply_to_json(site):
    class Verdict(pydantic.BaseModel):
        pet: Literal["cat", "dog"]
        there: bool

    reply = site.client.chat.completions.parse(model="writer", messages=CHAT, response_format=Verdict, n=4, seed=0)
    assert [type(it.message.parsed) for it in reply.choices] == [Verdict] * 4
    brief = {str(token): 8 for token in ids_of(site, '":')} | {str(ids_of(site, "}")[0]): 6}
    reply = ask(site, True, response_format={"type": "json_object"}, logit_bias=brief, n=8, seed=0, max_tokens=60)
    objects = [json.loads(it.message.content) for it in reply.choices if it.finish_reason == "stop"]
    assert {type(it) for it in objects} == {dict}
    assert any(objects)


def test_a_run_that_the_host_cuts_short_says_length_and_its_link_stops_there(site, monkeypatch):
    def cut_short(request, caller, events=zerogpu.events):
        happening = events(request, caller)
        yield from itertools.islice(happening, 2)
        caller.cancelled.set()
        yield from happening

    monkeypatch.setattr(zerogpu, "events", cut_short)
    reply = ask(site, False, model="", prompt="a", temperature=0, extra_body=TOY)
    assert (reply.choices[0].text, reply.choices[0].finish_reason, link_of(reply).view.steps) == (" b", "length", 1)


def test_the_link_points_to_the_public_page_unless_the_request_is_too_large(site, monkeypatch):
    assert ask(site, False).playground["link"].startswith(f"{site.url}/#")
    monkeypatch.setenv("SPACE_ID", "you/playground")
    assert ask(site, False).playground["link"].startswith("https://huggingface.co/spaces/you/playground#")
    ours = ask(site, False, max_tokens=1, extra_body={"negative_prompt": "," * 99_990}).playground
    assert (ours["link"], ours["notices"]) == (None, ["The request is too large, so there is no link."])


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_client_that_drops_unknown_fields_finds_the_link_in_a_header_or_asks_for_it_as_the_fingerprint(site, stream):
    def call(**fields):
        raw = site.client.chat.completions.with_raw_response.create(
            model="writer", messages=CHAT, max_tokens=2, stream=stream, extra_body=fields
        )
        return raw.headers.get("X-Playground-Link"), list(raw.parse())[-1] if stream else raw.parse()

    header, reply = call()
    assert (read_link(header).request, reply.system_fingerprint) == (link_of(reply).request, None)
    header, reply = call(link_as_fingerprint=True, negative_prompt=random.Random(0).randbytes(3000).hex())
    assert (header, reply.system_fingerprint) == (None, reply.playground["link"])
    assert reply.choices[0].finish_reason  # LangChain reads the fingerprint of such a chunk alone.


def test_each_token_is_found_at_its_offset_after_healing_and_in_a_translation(site):
    cat = AutoTokenizer.from_pretrained(site.folder.parent / "translator").convert_tokens_to_ids(["▁cat", "s", "▁the"])
    for model, prompt, fields, tokens in [
        ("writer", "Is t", {"heal_tokens": True, "force": dict(enumerate(ids_of(site, " thex")))}, [" the", "x"]),
        ("translator", "a cat", {"force": dict(enumerate(cat))}, ["cat", "s", " the"]),
    ]:
        [choice] = ask(site, False, 1, model=model, prompt=prompt, max_tokens=len(tokens), extra_body=fields).choices
        whole, starts = prompt + choice.text, choice.logprobs.text_offset
        assert [whole[start:end] for start, end in itertools.pairwise([*starts, None])] == tokens
        assert choice.logprobs.tokens == tokens
    with pytest.raises(openai.BadRequestError, match="maximum context length is 48"):
        ask(site, False, model="translator", prompt="cat " * 60)


def test_tools_that_are_only_offered_get_an_answer_in_text(site):
    tools = [{"type": "function", "function": {"name": "get_time", "parameters": {}}}]
    plain, offered = (ask(site, True, max_tokens=4, seed=0, **it) for it in ({}, {"tools": tools}))
    assert offered.choices == plain.choices
    assert offered.playground["notices"] == ["The model was not shown the tools, and answers in text."]


def test_each_servers_switch_turns_thinking_off(site):
    def read(**fields):
        return ask(site, True, model="qwen3-0.6b", max_tokens=1, extra_body=fields).usage.prompt_tokens

    on, off = read(), read(thinking=False)
    assert read(chat_template_kwargs={"enable_thinking": True}) == on < off
    assert read(chat_template_kwargs={"enable_thinking": False}) == read(reasoning_effort="none") == off
    assert ask(site, True, model="opener", max_tokens=1, reasoning_effort="none").choices


SCHEMA = {"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"], "additionalProperties": False}


def test_a_constraint_is_enforced_under_any_servers_name_for_it(site):
    for fields in [
        {"response_format": {"type": "json_object", "schema": SCHEMA}},
        {"response_format": {"type": "json_object", "json_schema": {"schema": SCHEMA}}},
        {"response_format": {"type": "json_object"}, "json_schema": SCHEMA},
        {"response_format": {"type": "json_schema", "schema": SCHEMA}},
        {"guided_json": SCHEMA, "grammar": ""},
        {"structured_outputs": {"choice": ['{"a":1}'], "regex": None}},
    ]:
        reply = ask(site, True, seed=0, extra_body=fields | {"cache_salt": "so that a schema is tried once"})
        assert json.loads(reply.choices[0].message.content) == {"a": 1}


def test_vllms_and_llama_cpps_names_and_off_values_are_understood(site):
    theirs = {"n_predict": 2, "repeat_penalty": 1.3, "top_k": -1, "top_n_sigma": -1, "min_tokens": 0, "id_slot": -1}
    request = link_of(ask(site, True, extra_body=theirs | {"add_generation_prompt": True})).request
    assert (request.max_new_tokens, request.repetition_penalty, request.top_k, request.top_n_sigma) == (2, 1.3, 0, 0)
