"""Other servers' responses. The OpenAI and Ollama ones are built by those clients' own types, which check the shape."""

import json
import math
import subprocess
import sys

import ollama
import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import ResponseOutputMessage, ResponseTextDeltaEvent

import playground
from playground import PlaygroundError
from playground.cli import main
from playground.files.links import make_link, read_link
from playground.files.traces import read_trace

PROBS = [
    (" Sydney", {" Canberra": 0.81, " Sydney": 0.11, " Perth": 0.03}),
    (".", {".": 0.6, ",": 0.3, "!": 0.05}),
]
TEXT, LOGPROBS = " Sydney.", [math.log(0.11), math.log(0.6)]


def said(token, p):
    return {"token": token, "bytes": list(token.encode()), "logprob": math.log(p)}


ENTRIES = [said(token, top[token]) | {"top_logprobs": [said(*it) for it in top.items()]} for token, top in PROBS]
HEAD = {"id": "1", "created": 1, "model": "m"}


def chat(entries=ENTRIES, text=TEXT, replies=1):
    choice = {"message": {"role": "assistant", "content": text}, "logprobs": {"content": entries}}
    choices = [choice | {"index": index, "finish_reason": "stop"} for index in range(replies)]
    return HEAD | {"object": "chat.completion", "choices": choices}


def chat_stream():
    deltas = [{"delta": {"content": it["token"]}, "logprobs": {"content": [it]}} for it in ENTRIES]
    choices = [
        [{"index": 0} | it]
        for it in [{"delta": {"role": "assistant"}}, *deltas, {"delta": {}, "finish_reason": "stop"}]
    ]
    return [ChatCompletionChunk(**HEAD, object="chat.completion.chunk", choices=it) for it in [*choices, []]]


def legacy(chances=PROBS):
    logprobs = {
        "tokens": [token for token, _ in chances],
        "token_logprobs": [math.log(top[token]) if top else None for token, top in chances],
        "top_logprobs": [top and {token: math.log(p) for token, p in top.items()} for _, top in chances],
    }
    choice = {"index": 0, "text": "".join(logprobs["tokens"]), "logprobs": logprobs, "finish_reason": "length"}
    return HEAD | {"object": "text_completion", "choices": [choice]}


def responses(entries=ENTRIES):
    part = {"type": "output_text", "text": TEXT, "annotations": [], "logprobs": entries}
    message = ResponseOutputMessage(id="1", type="message", role="assistant", status="completed", content=[part])
    output = [{"type": "reasoning", "summary": []}, message.model_dump()]
    return {
        "object": "response",
        "model": "m",
        "status": "completed",
        "error": None,
        "output": output,
        "text": {"format": {}},
    }


def responses_stream(at_the_end):
    place = {"content_index": 0, "item_id": "1", "output_index": 0, "sequence_number": 1}
    deltas = [
        ResponseTextDeltaEvent(
            type="response.output_text.delta", delta=it["token"], logprobs=[it], **place
        ).model_dump()
        for it in ENTRIES
    ]
    ends = [{"type": "response.output_text.done", "text": TEXT, "logprobs": ENTRIES}]
    return [
        {"type": "response.created", "response": {"output": []}},
        *deltas,
        *ends,
        {"type": "response.completed", "response": responses(at_the_end)},
    ]


def as_events(messages):
    values = (it.model_dump_json() if hasattr(it, "model_dump") else json.dumps(it) for it in messages)
    return ": ping\n\n" + "".join(f"event: x\ndata: {it}\n\n" for it in values) + "data: [DONE]\n\n"


OLLAMA_STREAM = [
    *(ollama.GenerateResponse(model="m", response=it["token"], done=False, logprobs=[it]) for it in ENTRIES),
    ollama.GenerateResponse(model="m", response="", done=True, done_reason="stop"),
]
AFTER_KNOBS = [
    {"token": token, "prob": top[token], "top_probs": [{"token": text, "prob": p} for text, p in top.items()]}
    for token, top in PROBS
]
WITH_PROBS = list(zip(ENTRIES, PROBS, strict=True))
TOGETHER = [
    *({"logprobs": math.log(top[it]), "top_logprobs": {k: math.log(p) for k, p in top.items()}} for it, top in PROBS),
    {"logprobs": 0, "finish_reason": "eos"},
]
SHAPES = {
    "chat": chat(),
    "chat, the client's object": ChatCompletion(**chat()),
    "chat, the client's chunks": chat_stream(),
    "chat, events": as_events(chat_stream()),
    "chat, events whose usage has no choices": as_events(
        [*chat_stream(), {"usage": {"total_tokens": 5}}, HEAD | {"object": "chat.completion.chunk", "choices": None}]
    ),
    "chat, whole numbers with a point": json.loads(json.dumps(chat()), parse_int=float),
    "chat, an id for each chunk": [it.model_dump() | {"id": str(at)} for at, it in enumerate(chat_stream())],
    "chat, the chosen token listed twice": chat(
        [it | {"top_logprobs": [said(token, top[token]), *it["top_logprobs"]]} for it, (token, top) in WITH_PROBS]
    ),
    "together, events": as_events(
        HEAD | {"choices": [{"text": it["token"], "delta": {"role": "assistant", "content": it["token"]}} | numbers]}
        for it, numbers in zip([*ENTRIES, {"token": ""}], TOGETHER, strict=True)
    ),
    "chat, with HTTP's headers": "$ curl -i x\nHTTP/1.1 200 OK\nx: {y}\n\n" + json.dumps(chat(), indent=2),
    "chat, a line of a batch": {"custom_id": "a", "error": None, "response": {"body": chat(), "model": "m"}},
    "legacy": Completion(**legacy()),
    "responses": responses(),
    "responses, events": as_events(responses_stream(ENTRIES)),
    "responses, events whose last has no logprobs": as_events(responses_stream([])),
    "llama.cpp": {"content": TEXT, "model": "m", "stop": True, "completion_probabilities": ENTRIES},
    "llama.cpp, after its knobs": {
        "content": TEXT,
        "model": "m",
        "stop": True,
        "completion_probabilities": AFTER_KNOBS,
    },
    "llama.cpp, events": as_events(
        [{"content": it["token"], "stop": False, "completion_probabilities": [it]} for it in ENTRIES]
        + [{"content": "", "stop": True, "model": "m"}]
    ),
    "llama.cpp's /v1/completions": HEAD
    | {"choices": [{"text": TEXT, "logprobs": {"content": ENTRIES}, "finish_reason": "length"}]},
    "ollama, chat": ollama.ChatResponse(
        model="m", message={"role": "assistant", "content": TEXT}, done=True, logprobs=ENTRIES
    ),
    "ollama, lines": "\n".join(it.model_dump_json() for it in OLLAMA_STREAM),
}


@pytest.mark.parametrize("response", SHAPES.values(), ids=SHAPES)
def test_every_shape_gives_the_same_trace(response):
    trace = playground.from_response(response)
    [output], first = trace.outputs, trace.steps[0]
    assert (output.text, output.logprobs, trace.request.written_by, trace.notices) == (TEXT, LOGPROBS, "m", [])
    assert [(it.step, it.why) for it in output.suspects] == [(0, "“ Sydney” had 11%, while “ Canberra” had 81%.")]
    assert [it.p for it in first.listed] == pytest.approx([0.81, 0.11, 0.03])
    assert (first.rest, first.unlisted_at_most) == pytest.approx((0.05, 0.03))
    assert (first.place, first.best_rank, first.worst_rank) == (1, 2, 2)
    assert [it.setting for it in first.thresholds] == [1, None, None]
    assert [it.setting for it in at_temperature_1(trace).thresholds] == [1, 0.81, 0.136]
    if isinstance(response, dict | str):
        text = response if isinstance(response, str) else json.dumps(response)
        assert read_trace(text.replace("\n", "\r\n").encode("utf-16")).to_dict() == trace.to_dict()


def at_temperature_1(trace):
    return playground.run(dict(trace.request) | {"temperature": 1}).steps[0]


def only_step(chosen, *top):
    return at_temperature_1(playground.from_response(chat([chosen | {"top_logprobs": list(top)}], chosen["token"])))


def test_a_chosen_token_that_is_not_listed_gets_bounds():
    step = only_step(said("c", 0.04), said("a", 0.5), said("b", 0.2))
    # The other 26% could be up to six tokens that each have a little over 4%.
    assert (step.place, step.best_rank, step.worst_rank, step.rest) == (None, 3, 9, pytest.approx(0.26))
    assert [(it.surely, it.maybe) for it in step.thresholds[:2]] == [(2, 8), pytest.approx((0.7, 0.96), abs=1e-6)]


def test_a_token_that_vllm_or_a_legacy_server_adds_to_the_list_is_not_taken_for_the_next_in_rank():
    assert only_step(said("c", 0.04), said("a", 0.5), said("b", 0.2), said("c", 0.04)).worst_rank == 3
    assert only_step(said("c", 0.04), said("c", 0.04), said("a", 0.5), said("b", 0.2)).worst_rank == 9
    assert playground.from_response(legacy([("c", {"a": 0.5, "b": 0.2, "c": 0.04})])).steps[0].worst_rank == 9


@pytest.mark.parametrize("replies", [1, 2])
def test_a_token_of_an_echoed_prompt_is_never_a_suspect(replies):
    echoed = legacy([("The", None), (" town", {" city": 0.9, " town": 0.001}), *PROBS])
    echoed["choices"] = [echoed["choices"][0] | {"index": index} for index in range(replies)]
    trace = playground.from_response(echoed | {"usage": {"completion_tokens": 2 * replies}})
    assert (trace.request.prompt, trace.notices) == ("The town", [])
    assert trace.outputs == playground.from_response(legacy()).outputs * replies
    for unknown in ({}, {"usage": {"completion_tokens": 0}}, {"usage": {"completion_tokens": 9}}):
        assert playground.from_response(echoed | unknown).outputs[0].suspects == []


def test_what_the_server_did_not_measure_is_unknown():
    step = only_step(said("c", 1) | {"logprob": -9999.0}, said("a", 0.9), said("z", 1) | {"logprob": -9999.0})
    assert (step.p, step.worst_rank, len(step.listed), step.unlisted_at_most) == (None, None, 1, pytest.approx(0.1))
    echoed = playground.from_response(legacy([("The", None), *PROBS]))
    assert echoed.outputs[0].logprobs == [None, *LOGPROBS]
    assert "echoed the prompt" in echoed.notices[0]
    assert [it.setting for it in echoed.steps[0].thresholds] == [None] * 3
    assert "top_logprobs" in playground.from_response(chat([said("a", 0.5)], "a")).notices[0]


def test_a_character_that_is_split_over_tokens_stays_whole():
    halves = [{"token": "\\xe4\\xbd", "bytes": [0xE4, 0xBD]}, {"token": "\\xa0", "bytes": [0xA0]}]
    by_bytes = playground.from_response(chat([it | {"logprob": -1} for it in halves], "你"))
    by_escapes = playground.from_response(legacy([("bytes:" + it["token"], None) for it in halves]))
    for trace in (by_bytes, by_escapes):
        assert [(it.token, it.text) for it in trace.steps] == [("<0xE4><0xBD>", ""), ("<0xA0>", "你")]
    last = {"id": 7, "token": "", "bytes": [0xA0], "logprob": -0.1}
    merged = playground.from_response(
        chat([last | {"token": "你", "bytes": [0xE4, 0xBD, 0xA0], "top_logprobs": [last]}], "你")
    )
    assert (merged.steps[0].place, merged.steps[0].text) == (0, "你")
    assert "only the last" in merged.notices[0]


def test_llama_cpps_stand_in_for_a_drafted_token_is_not_taken_for_certainty():
    drafted = said(".", 1) | {"id": 3, "top_logprobs": []}
    assert playground.from_response(chat([ENTRIES[0], drafted])).outputs[0].logprobs == [LOGPROBS[0], None]
    assert playground.from_response(chat([said(" Sydney", 0.11), drafted])).outputs[0].logprobs == [LOGPROBS[0], 0]


@pytest.mark.parametrize("ids", [True, False], ids=["llama.cpp", "ollama"])
def test_text_that_was_held_back_for_a_stop_string_does_not_rename_a_token(ids):
    def step(sent, token):
        top = [said(text, p) | ({"id": ord(text)} if ids else {}) for text, p in (("a", 0.5), (token, 0.3), ("z", 0.1))]
        return top[1] | said(sent, 0.3) | {"top_logprobs": top}

    trace = playground.from_response(chat([step("", "#"), step("#1", "1")], "#1"))
    assert [(it.token, it.text, it.place) for it in trace.steps] == [("#", "", 1), ("1", "#1", 1)]
    assert ([it.rest for it in trace.steps], trace.notices) == (pytest.approx([0.1, 0.1]), [])


def test_a_chosen_token_is_counted_once_however_it_is_spelt_and_a_tie_is_not_taken_for_it():
    merged = only_step(said("你", 0.6), said("\ufffd", 0.6))
    assert (merged.token, merged.place, merged.rest) == ("你", 0, pytest.approx(0.4))
    by_id = only_step(said("c", 0.04) | {"token": "token_id:7"}, said("token_id:7", 0.04), said("token_id:2", 0.5))
    assert (len(by_id.listed), by_id.rest) == (1, pytest.approx(0.46))
    tied = only_step(said("c", 0.2), said("a", 0.5), said("b", 0.2))
    assert (tied.token, tied.place, tied.rest) == ("c", None, pytest.approx(0.1))


@pytest.mark.parametrize(
    ("chosen", "top", "why"),
    [
        (said(" fox", 0.0001), [said(" fox", 0.6)], "“ fox” has both 0.01% and 60%"),
        (said(" fox", 0.1) | {"id": 1}, [said(" fox", 0.6) | {"id": 1}], "has both 10% and 60%"),
        (said(" fox", 0.5), [said(" fox", 0.6), said(" fox", 0.5)], "has both 50% and 60%"),
        (said(" fox", 0.2), [said(" dog", 0.5), said(" cat", 0.1)], "is missing from a list"),
        (said(" fox", 0.4), [said(" dog", 0.9)], "add up to 130%"),
    ],
)
def test_numbers_that_contradict_each_other_get_a_notice_and_make_no_suspect(chosen, top, why):
    opened = playground.from_response(chat([chosen | {"top_logprobs": top}, *ENTRIES], " fox" + TEXT))
    for trace in (opened, playground.run(dict(opened.request) | {"temperature": 1})):
        [notice], first = trace.notices, trace.steps[0]
        assert ("contradict each other at 1 token" in notice, why in notice) == (True, True), notice
        assert [it.step for it in trace.outputs[0].suspects] == [1]
        assert (first.p, first.listed, [it.setting for it in first.thresholds]) == (None, [], [None] * 3)


def chunks_with(**head):
    return [it.model_dump() | head for it in chat_stream()]


LLAMA_CPP_STREAM = [
    {"content": it["token"], "stop": at == 2, "tokens_predicted": at, "completion_probabilities": [it]}
    for at, it in enumerate(ENTRIES, 1)
]


@pytest.mark.parametrize(
    "messages",
    [
        chunks_with(id="a")[1:3] + chunks_with(id="b")[1:],
        chunks_with(id=None)[:2] * 2 + chunks_with(id=None),
        [*chunks_with(id="a")[:2], {"error": {"message": "Overloaded"}}, chat()],
        responses_stream([])[:2] + responses_stream([]),
        LLAMA_CPP_STREAM[:1] + LLAMA_CPP_STREAM,
    ],
    ids=["another id", "no ids", "an error, then a whole reply", "responses", "llama.cpp"],
)
def test_a_cut_stream_is_not_joined_to_its_retry(messages):
    trace = playground.from_response(as_events(messages))
    assert [(it.text, it.logprobs) for it in trace.outputs] == [(TEXT, LOGPROBS)]
    assert trace.notices == ["A stream was cut off and then tried again. Only the last try is shown."]


@pytest.mark.parametrize("reply", [chat(), [chat()], ChatCompletion(**chat())], ids=["dict", "list", "object"])
def test_a_printed_python_value_is_called_that(reply):
    with pytest.raises(PlaygroundError, match=r"Python dict or object.*json\.dumps"):
        read_trace(repr(reply).encode())


def test_a_responses_stream_that_fails_keeps_its_text():
    failed = {"type": "response.failed", "response": {"output": [], "status": "failed"}}
    [output] = playground.from_response([*responses_stream([])[:-1], failed]).outputs
    assert (output.text, output.logprobs, output.finish_reason) == (TEXT, LOGPROBS, "failed")


def test_a_certain_token_named_format_does_not_make_a_response_a_trace():
    assert read_trace(json.dumps(legacy([("format", {"format": 1})])).encode()).outputs[0].text == "format"


def test_each_choice_is_an_output_and_tokens_that_differ_from_the_text_are_pointed_out():
    trace = playground.from_response(chat([*ENTRIES, said("<|im_end|>", 0.9)], replies=2))
    assert [(it.text, len(it.logprobs)) for it in trace.outputs] == [(TEXT, 3)] * 2
    assert "not exactly the reply's text" in trace.notices[0]
    assert "cut short" in playground.from_response(chat_stream()[:2]).notices[0]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (chat(None), 'no logprobs. Ask again, with "logprobs": true and "top_logprobs": 5'),
        (HEAD | {"choices": [{"text": "a", "logprobs": None}]}, 'with "logprobs": 5'),
        (responses([]), "message.output_text.logprobs"),
        ({"content": "a", "stop": True}, 'no logprobs. Ask again, with "n_probs": 5'),
        ({"error": {"message": "Bad key"}}, "the server's error, and not a reply: 'Bad key'"),
        ({"content": [{"type": "text"}], "stop_reason": "end_turn", "usage": {}}, "shape that is known"),
        ([*responses_stream([])[:2], {"type": "error", "message": "Overloaded"}], "not a reply: 'Overloaded'"),
        (3, "shape that is known"),
        ([chat(), chat()], "more than one response"),
        (chunks_with(id="a") + chunks_with(id="b"), "more than one response"),
        ({"choices": [{"message": {"tool_calls": [{"id": "1"}]}, "logprobs": {"content": None}}]}, "a tool call"),
        ({"output": [{"type": "function_call"}]}, "a tool call"),
        ({"message": {"content": "", "tool_calls": [{}]}, "done": True}, "a tool call"),
        (as_events(chat_stream())[:400], "cannot be read. Line 7"),
        (chat([said("a", 1) | {"logprob": 12.5}]), "logits"),
        (chat([said("a", 0.9) | {"top_logprobs": [said("a", 0.9), said("b", 0.9)]}]), "add up to 1.80"),
        (chat([{"token": "a"}]), "has no 'logprob'"),
        (chat([said("a", 1) | {"bytes": 10**9}]), "damaged"),
        (chat([said("a", 1) | {"logprob": "-1"}]), "damaged: a logprob is the text '-1'"),
        ({"choices": 3}, "damaged"),
        (chat(ENTRIES * 8000), "over 60,000 tokens"),
    ],
    ids=lambda it: it[:30] if isinstance(it, str) else "",
)
def test_a_refusal_names_the_cause(response, message):
    with pytest.raises(PlaygroundError) as caught:
        playground.from_response(response)
    assert message in str(caught.value)


def test_an_opened_response_is_saved_linked_and_shown_like_any_trace(tmp_path, capsys):
    trace = playground.from_response(chat())
    trace.save(tmp_path / "trace.json")
    link = read_link(make_link({"tab": "evaluate", "request": trace.request}))
    assert playground.load(tmp_path / "trace.json").to_dict() == trace.to_dict()
    assert playground.run(link.request).steps == trace.steps
    (tmp_path / "stream.txt").write_text(as_events(chat_stream()))
    assert main(["open", str(tmp_path / "stream.txt"), "--temperature", "1"]) == 0
    out, remarks = capsys.readouterr()
    assert (out, "“ Sydney” had 11%" in remarks, "top_p   0.81" in remarks) == (TEXT + "\n", True, True)


def test_opening_one_imports_no_torch():
    code = f"import sys, playground; playground.from_response({chat()!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
