import random
import typing

import httpx
import openai
import pytest
from openai.types import completion_create_params
from openai.types.chat import completion_create_params as chat_create_params
from openai.types.shared import ErrorObject

from playground.errors import PlaygroundError
from playground.files.links import read_link
from playground.runs.service import zerogpu
from playground.ui.endpoint.bodies import completion_of, stated_in
from playground.ui.endpoint.dialects import translated

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of legacy completions

CHAT = {"model": "writer", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2}
LEGACY = {"model": "writer", "prompt": "Hi"}


def saying(**message):
    return CHAT | {"messages": [{"role": "user", "content": "Hi"} | message]}


def with_schema(schema):
    return CHAT | {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}}


REFUSED = [
    (CHAT | {"tools": [{}], "tool_choice": {"type": "function"}}, "tool_choice", "no tools are called"),
    (CHAT | {"functions": [{}], "function_call": {"name": "a"}}, "function_call", "no tools are called"),
    (CHAT | {"reasoning_effort": "high"}, "reasoning_effort", "only a switch"),
    (CHAT | {"reasoning_effort": "none", "thinking": True}, "reasoning_effort", "give only one"),
    (CHAT | {"chat_template_kwargs": {"date": "x"}}, "chat_template_kwargs.date", "not a field"),
    (CHAT | {"guided_regex": "("}, "guided_regex", "guided_regex"),
    (with_schema({}) | {"thinking": True}, "thinking", "under a constraint"),
    (CHAT | {"ignore_eos": True}, "ignore_eos", "logit_bias"),
    (CHAT | {"continue_final_message": True}, "continue_final_message", "from the assistant"),
    (CHAT | {"stream_options": {"continuous_usage_stats": True}}, "stream_options", "continuous_usage_stats"),
    (CHAT | {"echo": True}, "echo", "/v1/completions"),
    (CHAT | {"response_format": {"type": "text", "schema": {}}}, "response_format", "json_object"),
    (CHAT | {"response_format": {"type": "json_object", "regex": "a"}}, "response_format", "json_object"),
    (CHAT | {"response_format": {"type": "json_schema", "json_schema": {"name": "a"}}}, "response_format", "schema"),
    (with_schema({"type": "array"}) | {"guided_json": {"type": "string"}}, "response_format", "give only one"),
    (CHAT | {"tool_choice": "required"}, "tool_choice", "not supported"),
    (CHAT | {"store": True}, "store", "nothing is stored"),
    (CHAT | {"modalities": ["text", "audio"]}, "modalities", "only text"),
    (saying(content=[{"type": "image_url", "image_url": {}}]), "messages.0.content.0", "'image_url'"),
    (saying(content=[{"type": "text"}]), "messages", "messages.0.content.0 must be"),
    (saying(role="tool", tool_call_id="1"), "messages.0.role", "no tools"),
    (saying(role="assistant", content=None, tool_calls=[{}]), "messages.0.tool_calls", "not supported"),
    (saying(role="usr"), "messages", "Did you mean user?"),
    (CHAT | {"messages": None}, "messages", "missing"),
    (CHAT | {"prompt": "Hi"}, "prompt", "/v1/completions"),
    (CHAT | {"temprature": 1}, "temprature", "Did you mean temperature?"),
    (CHAT | {"kind": "beam"}, "kind", "not a field"),
    (CHAT | {"top_p": 2}, "top_p", "at most 1"),
    (CHAT | {"top_logprobs": 3}, "top_logprobs", '"logprobs": true'),
    (CHAT | {"logprobs": True, "top_logprobs": 21}, "top_logprobs", "at most 20"),
    (CHAT | {"max_tokens": 5000}, "max_tokens", "max_tokens is 5,000, over the limit of 2,048"),
    (CHAT | {"max_tokens": None, "max_completion_tokens": 0}, "max_completion_tokens", "max_completion_tokens must"),
    (CHAT | {"max_completion_tokens": 3}, "max_tokens", "give only one"),
    (CHAT | {"n": 33}, "n", "PLAYGROUND_MAX_N"),
    (CHAT | {"logit_bias": {"9999": 1}}, "logit_bias", "ids end at"),
    (CHAT | {"response_format": {"type": "xml"}}, "response_format", "json_object"),
    (with_schema({"type": "array", "uniqueItems": True}), "response_format", "uniqueItems"),
    (with_schema({}) | {"regex": "a"}, None, "response_format and regex"),
    (CHAT | {"model": "filler"}, "model", "masked"),
    (LEGACY | {"prompt": []}, "prompt", "must be a text"),
    (LEGACY | {"prompt": [[1], []]}, "prompt", "must be a text"),
    (LEGACY | {"prompt": [1, -2]}, "prompt", "token ids from 0"),
    (LEGACY | {"prompt": [1, 9999]}, "prompt", "ids end at"),
    (LEGACY | {"prompt": ["a"] * 1001}, "prompt", "PLAYGROUND_MAX_CONTEXTS"),
    (LEGACY | {"prompt": ["a" * 60_000] * 2}, None, "PLAYGROUND_MAX_INPUT_CHARS"),
    (LEGACY | {"prompt": [[1] * 60_000] * 2}, "prompt", "PLAYGROUND_MAX_INPUT_CHARS"),
    (LEGACY | {"prompt": ["a"] * 100, "max_tokens": 200}, None, "PLAYGROUND_MAX_TOTAL_TOKENS"),
    (LEGACY | {"prompt": ["a"] * 1000, "negative_prompt": "a" * 30_000}, None, "PLAYGROUND_MAX_UPLOAD_MB"),
    (LEGACY | {"prompt": [[1] * 500] * 2, "n": 32, "echo": True, "logprobs": 20}, "echo", "MAX_TOTAL_TOKENS"),
    (LEGACY | {"echo": True, "logprobs": 1, "heal_tokens": True}, "echo", "heal_tokens"),
    (LEGACY | {"best_of": 3}, "best_of", "not supported"),
    (LEGACY | {"suffix": "."}, "suffix", "not supported"),
]


def test_a_refusal_is_in_openais_shape_and_names_the_field_as_the_client_did(site):
    for body, param, words in REFUSED:
        for stream in (False, True):
            route = "/chat/completions" if "messages" in body else "/completions"
            with pytest.raises(openai.BadRequestError) as caught:
                site.client.post(route, body=body | {"stream": stream}, cast_to=object)
            error = ErrorObject.model_validate(caught.value.body, strict=True)
            assert (error.type, error.param) == ("invalid_request_error", param), error
            assert words in error.message
    assert site.client.chat.completions.create(**CHAT).usage.completion_tokens == 2


def test_what_does_not_fit_the_context_is_refused_and_never_cropped(site):
    turns = [{"role": role, "content": "," * 200} for role in ("user", "assistant", "user")]
    for stream in (False, True):
        for body, param in [
            (LEGACY | {"prompt": "," * 600}, "prompt"),
            (LEGACY | {"prompt": [5] * 500, "max_tokens": 13}, "prompt"),
            (LEGACY | {"negative_prompt": "," * 600, "guidance_scale": 2}, "negative_prompt"),
            (CHAT | {"messages": turns, "max_tokens": None}, "messages"),
        ]:
            route = "/chat/completions" if "messages" in body else "/completions"
            with pytest.raises(openai.BadRequestError, match="maximum context length is 512 tokens") as caught:
                site.client.post(route, body=body | {"stream": stream}, cast_to=object)
            assert (caught.value.code, caught.value.param) == ("context_length_exceeded", param)
    for limit in ({"max_tokens": 12}, {}):
        reply = site.client.completions.create(model="writer", prompt="," * 500, logit_bias={"5": 100}, **limit)
        assert (reply.usage.total_tokens, reply.choices[0].finish_reason) == (512, "length")
        assert read_link(reply.playground["link"]).request.max_new_tokens == 12


def test_a_model_that_will_not_load_is_the_servers_fault(site):
    (site.folder / "model.safetensors").write_bytes(b"damaged")
    for stream in (False, True):
        with pytest.raises(openai.InternalServerError, match="model writer") as caught:
            site.client.completions.create(**LEGACY, stream=stream)
        assert str(site.folder) not in caught.value.message


def test_a_finished_text_that_the_judge_rejects_is_an_error(site, monkeypatch):
    def rejecting(request, caller, events=zerogpu.events):
        for event in events(request, caller):
            for output in getattr(event, "outputs", ()):
                output.valid = False
            yield event

    monkeypatch.setattr(zerogpu, "events", rejecting)
    toy = {"model": "", "prompt": "a", "extra_body": {"table": "a: b 1\nb: <end> 1"}}
    with pytest.raises(openai.InternalServerError, match="broke the constraint"):
        site.client.completions.create(**toy)
    with pytest.raises(openai.APIError, match="broke the constraint"):
        list(site.client.completions.create(**toy, stream=True))
    assert site.client.completions.create(**toy, max_tokens=1).choices[0].finish_reason == "length"


def test_only_the_catalogues_models_and_these_routes_are_found(site):
    for name in ("gpt-4o", "openai-community/gpt2", str(site.folder)):
        for call in (site.client.models.retrieve, lambda name: site.client.completions.create(model=name, prompt="")):
            with pytest.raises(openai.NotFoundError, match="Choose from") as caught:
                call(name)
            assert caught.value.code == "model_not_found"
    with pytest.raises(openai.BadRequestError, match="not in the catalogue"):
        site.client.completions.create(**LEGACY, extra_body={"amateur_model": str(site.folder), "guidance_scale": 2})
    with pytest.raises(openai.NotFoundError, match=r"/v1/embeddings.* is not supported"):
        site.client.embeddings.create(model="writer", input="Hi")


def test_a_body_that_cannot_be_read_is_refused_with_the_cause(site, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_UPLOAD_MB", "4")
    for content, headers, status, words in [
        (b'{"prompt": ', {}, 400, "not valid JSON"),
        (b"\xff\xff", {}, 400, "not valid JSON"),
        (b"[1]", {}, 400, "JSON object"),
        (b'{"prompt": "\\ud800"}', {}, 400, "half of a character"),
        (b'{"\\ud800": 1}', {}, 400, "not a field"),
        (b'{"temperature": NaN}', {}, 400, "temperature"),
        (b" " * (2**20 + 1), {}, 413, "1 MB"),
        (b"{}", {"Origin": site.url, "Content-Type": "text/plain"}, 415, "application/json"),
    ]:
        answer = httpx.post(f"{site.url}/v1/completions", content=content, headers=headers, trust_env=False)
        assert (answer.status_code, words in answer.json()["error"]["message"]) == (status, True), answer.text


@pytest.mark.parametrize("chat", [True, False], ids=["chat", "legacy"])
def test_any_value_of_any_of_openais_fields_is_taken_or_refused_as_a_known_field(chat):
    params = chat_create_params if chat else completion_create_params
    names = sorted(typing.get_type_hints(params.CompletionCreateParamsStreaming))
    plain = [None, True, False, 0, 1, -1, 0.5, 10**200, "", "text", "user", "json_schema"]
    keys, dice = ["type", "text", "role", "content", "json_schema", "schema", "include_usage"], random.Random(0)

    def value(depth=3):
        shape = dice.choice(["plain", "list", "object"]) if depth else "plain"
        if shape == "list":
            return [value(depth - 1) for _ in range(dice.randrange(3))]
        return {key: value(depth - 1) for key in dice.sample(keys, 2)} if shape == "object" else dice.choice(plain)

    refusals = []
    for name in names * 60:
        try:
            completion_of(translated(stated_in((CHAT if chat else LEGACY) | {name: value()}))[0], chat=chat)
        except PlaygroundError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < len(names) * 60
    assert [it for it in refusals if "not a field of this route" in it or "\n" in it] == []
