"""Where each server keeps a reply's text and its log-probabilities. A stream's event has the layout of a whole one."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from playground.errors import PlaygroundError

UNKNOWN_SHAPE = (
    "This is not a trace, or a response in a shape that is known here: "
    "OpenAI's chat, completions or Responses, vLLM's, llama.cpp's, Ollama's or Together's."
)

ASK_CHAT = '"logprobs": true and "top_logprobs": 5'
ASK_COMPLETION = '"logprobs": 5'
ASK_RESPONSES = '"include": ["message.output_text.logprobs"] and "top_logprobs": 5'
ASK_LLAMA_CPP = '"n_probs": 5'

Json = Mapping[str, Any]


class Chunk(NamedTuple):
    """A reply, or the part of one that an event holds."""

    reply: int  # which of the response's choices
    text: str
    logprobs: Any  # a list with an object for each token, or the lists of a legacy completion
    finish_reason: str | None
    how_to_ask: str
    whole: bool = False  # it repeats all the chunks before it
    calls_tool: bool = False


def is_error(message: Json) -> bool:
    """A Responses stream says so in `type`, and an older vLLM in `object`."""
    return bool(message.get("error")) or "error" in (message.get("type"), message.get("object"))


def chunks_of(message: Json) -> Iterator[Chunk]:
    if is_error(message):
        error = message.get("error") or message
        said = error.get("message") if isinstance(error, Mapping) else error
        raise PlaygroundError(f"This is the server's error, and not a reply: {str(said)[:200]!r}.")
    if "choices" in message:
        yield from map(_choice, message["choices"] or [])
    elif "output" in message:
        yield _responses(message)
    elif str(message.get("type")).startswith("response."):
        yield from _responses_event(message)
    elif "done" in message:
        yield _ollama(message)
    elif "content" in message and message.keys() & {"stop", "completion_probabilities"}:
        yield _llama_cpp(message)
    elif isinstance(batched := message.get("response"), Mapping):  # a line of OpenAI's batch results
        yield from chunks_of(batched["body"])
    elif not _is_bookkeeping(message):
        raise PlaygroundError(UNKNOWN_SHAPE)


def _is_bookkeeping(message: Json) -> bool:
    """A stream may send its usage, or a filter's findings, in a chunk that has no `choices`."""
    return "completion" in str(message.get("object")) or ("usage" in message and "content" not in message)


def _choice(choice: Json) -> Chunk:
    """OpenAI's chat and legacy completions. vLLM and llama.cpp follow them, but llama.cpp uses chat's list in both."""
    said, logprobs = choice.get("message") or choice.get("delta") or {}, choice.get("logprobs")
    text = choice.get("text") or said.get("content") or said.get("refusal") or ""
    if isinstance(logprobs, int | float):  # Together streams one token at a time, with a bare number.
        logprobs = {"tokens": [text], "token_logprobs": [logprobs], "top_logprobs": [choice.get("top_logprobs")]}
        logprobs = logprobs if text else None
    elif logprobs and "token_logprobs" not in logprobs:
        logprobs = logprobs.get("content") or logprobs.get("refusal")
    how_to_ask = ASK_COMPLETION if "text" in choice else ASK_CHAT
    calls_tool = bool(said.get("tool_calls") or said.get("function_call"))
    reply, finish_reason = choice.get("index") or 0, choice.get("finish_reason")
    return Chunk(reply, text, logprobs or None, finish_reason, how_to_ask, calls_tool=calls_tool)


def _responses(response: Json) -> Chunk:
    messages = (item for item in response["output"] if item.get("type") == "message")
    parts = [part for item in messages for part in item["content"] if part.get("type") == "output_text"]
    tokens = [token for part in parts for token in part.get("logprobs") or []]
    finish_reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status") or "completed"
    calls_tool = any(str(item.get("type")).endswith("_call") for item in response["output"])
    return Chunk(
        0, "".join(part["text"] for part in parts), tokens, finish_reason, ASK_RESPONSES, calls_tool=calls_tool
    )


def _responses_event(event: Json) -> Iterator[Chunk]:
    if event["type"] == "response.output_text.delta":
        yield Chunk(0, event["delta"], event.get("logprobs"), None, ASK_RESPONSES)
    elif event["type"] in ("response.completed", "response.incomplete", "response.failed"):
        yield _responses(event["response"])._replace(whole=True)


def _ollama(message: Json) -> Chunk:
    said = message.get("message") or {}
    text, calls_tool = message.get("response") or said.get("content") or "", bool(said.get("tool_calls"))
    finish_reason = (message.get("done_reason") or "stop") if message["done"] else None
    return Chunk(0, text, message.get("logprobs"), finish_reason, ASK_CHAT, calls_tool=calls_tool)


def _llama_cpp(message: Json) -> Chunk:
    """Its own /completion."""
    finish_reason = (message.get("stop_type") or "stop") if message.get("stop", True) else None
    tokens = message.get("completion_probabilities")
    return Chunk(message.get("index") or 0, message["content"], tokens, finish_reason, ASK_LLAMA_CPP)
