import random
import typing

import httpx
import openai
import pytest
from openai.types import completion_create_params
from openai.types.chat import completion_create_params as chat_create_params
from openai.types.shared import ErrorObject

from playground.errors import PlaygroundError
from playground.ui.endpoint.bodies import completion_of, stated_in

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of legacy completions

CHAT = {"model": "writer", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2}
LEGACY = {"model": "writer", "prompt": "Hi"}


def saying(**message):
    return CHAT | {"messages": [{"role": "user", "content": "Hi"} | message]}


def with_schema(schema):
    return CHAT | {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}}


REFUSED = [
    (CHAT | {"tools": [{"type": "function"}]}, "tools", "tools is not supported"),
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
    (LEGACY | {"prompt": ["a", "b"]}, "prompt", "one text"),
    (LEGACY | {"prompt": [1, 2]}, "prompt", "token ids"),
    (LEGACY | {"echo": True}, "echo", "not supported"),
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
    monkeypatch.setenv("PLAYGROUND_MAX_UPLOAD_MB", "1")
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
            completion_of(stated_in((CHAT if chat else LEGACY) | {name: value()}), chat=chat)
        except PlaygroundError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < len(names) * 60
    assert [it for it in refusals if "not a field of this route" in it or "\n" in it] == []
