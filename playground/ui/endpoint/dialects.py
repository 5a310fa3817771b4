"""What OpenAI, vLLM and llama.cpp call the fields of a `sample` request, and which of their fields we lack."""

from collections.abc import Iterator, Mapping
from typing import Any

from playground.ui.endpoint.errors import ApiError, unsupported

RENAMED = {
    "max_tokens": "max_new_tokens",
    "max_completion_tokens": "max_new_tokens",
    "n_predict": "max_new_tokens",
    "repeat_penalty": "repetition_penalty",
    "guided_json": "json_schema",
    "guided_regex": "regex",
    "guided_choice": "choices",
    "guided_grammar": "grammar",
    "structured_outputs.json": "json_schema",
    "structured_outputs.regex": "regex",
    "structured_outputs.choice": "choices",
    "structured_outputs.grammar": "grammar",
    "chat_template_kwargs.enable_thinking": "thinking",
}
OFF = {"top_k": (-1, 0), "top_n_sigma": (-1, 0), "n_predict": (-1, None), "grammar": ("", None)}
"""Their value for "off", and ours."""

IGNORED = {
    *("user", "safety_identifier", "metadata", "service_tier", "parallel_tool_calls"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    *("request_id", "priority", "cache_prompt", "id_slot"),
}
"""They do not change the reply."""

NO_TOOLS = "no tools are called here. For a reply in JSON, use response_format"
_ALL_OF_IT = "repeats are looked for in the whole text, or with penalty_scope in the new text"
UNSUPPORTED: dict[str, tuple[list[object], str]] = {
    "tool_choice": (["none", "auto"], NO_TOOLS),
    "function_call": (["none", "auto"], NO_TOOLS),
    "web_search_options": ([], "the models cannot search"),
    "audio": ([], "the models write only text"),
    "modalities": ([["text"]], "the models write only text"),
    "moderation": ([], "nothing is moderated here"),
    "prediction": ([], "every token is drawn from the model"),
    "verbosity": (["medium"], "only the prompt and max_tokens set a reply's length"),
    "store": ([False], "nothing is stored here. The reply's link repeats the run"),
    "best_of": ([1], "use n and logprobs, and choose among the texts yourself"),
    "suffix": ([""], "the models write only from left to right"),
    # vLLM's and llama.cpp's
    "use_beam_search": ([False], "post a beam request to /run"),
    "length_penalty": ([1], "it belongs to beam search. Post a beam request to /run"),
    "ignore_eos": ([False], "ban the stop token with logit_bias"),
    "min_tokens": ([0], "a text may end at any step"),
    "bad_words": ([[]], "ban tokens with logit_bias"),
    "include_stop_str_in_output": ([False], "a text ends just before its stop string"),
    "skip_special_tokens": ([False], "a text leaves out only its stop token"),
    "prompt_logprobs": ([], "send echo and logprobs to /v1/completions"),
    "n_probs": ([0], "use logprobs"),
    "samplers": ([], "use order"),
    "repeat_last_n": ([-1], _ALL_OF_IT),
    "dry_penalty_last_n": ([-1], _ALL_OF_IT),
    "dynatemp_range": ([0], "the temperature is the same at every step"),
    "min_keep": ([0, 1], "a cut keeps at least one token"),
}
"""The values of each that ask for nothing, which some clients always send, and why any other is refused."""


def translated(body: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The body under our names, and what the client called each field, so that a refusal can call it that too."""
    fields: dict[str, Any] = {}
    names = {"max_new_tokens": "max_tokens", "json_schema": "response_format"}
    for theirs, given in _flat(body):
        for ours, value in _ours(theirs, given):
            if value is None:
                continue
            if ours in fields and fields[ours] != value:
                raise ApiError(f"{names[ours]} and {theirs} set the same thing: give only one.", param=names[ours])
            fields[ours], names[ours] = value, theirs
    if "response_format" in body and body["response_format"]["type"] == "json_object":
        fields.setdefault("json_schema", {"type": "object"})
    return fields, names


def _flat(body: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in body.items():
        if name not in ("structured_outputs", "chat_template_kwargs"):
            yield name, value
        elif isinstance(value, dict):
            yield from ((f"{name}.{key}", it) for key, it in value.items())
        else:
            raise ApiError(f"{name} must be an object.", param=name)


def _ours(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if name in UNSUPPORTED:
        harmless, why = UNSUPPORTED[name]
        if value not in harmless:
            raise unsupported(name, why)
    elif name == "response_format":
        yield from (("json_schema", schema) for schema in _schemas(value))
    elif name == "reasoning_effort":
        if value != "none":
            raise unsupported(name, 'a reasoning model has only a switch. Send "none", or leave it out')
        yield "thinking", False
    elif name not in IGNORED:
        yield RENAMED.get(name, name), OFF[name][1] if name in OFF and value == OFF[name][0] else value


def _schemas(response_format: object) -> list[Any]:
    """OpenAI wraps the schema in `json_schema`. llama.cpp also takes it bare, and beside `json_object`."""
    match response_format:
        case {"type": "text" | "json_object" | "json_schema" as kind, **rest}:
            given = {key: value for key, value in rest.items() if value is not None}
            schemas = [
                it.get("schema") if key == "json_schema" and isinstance(it, dict) else it for key, it in given.items()
            ]
            readable = given.keys() <= {"schema", "json_schema"} and None not in schemas
            if readable and (kind == "json_object" or bool(schemas) == (kind == "json_schema")):
                return schemas
    raise ApiError(
        'response_format must be {"type": "text"}, {"type": "json_object"} or '
        '{"type": "json_schema", "json_schema": {"schema": {...}}}.',
        param="response_format",
    )
