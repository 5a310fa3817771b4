"""From a server's response, whole or streamed, to a trace."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from playground.decoding.records.base import Stats
from playground.errors import PlaygroundError
from playground.files.responses.messages import messages_in
from playground.files.responses.retries import last_try_starts
from playground.files.responses.shapes import UNKNOWN_SHAPE, Chunk, chunks_of, is_error
from playground.files.responses.tokens import Step, given_tokens, steps_in
from playground.runs.kinds.response.reading import notices_of, outputs_of, steps_of
from playground.runs.kinds.response.request import Reply, ResponseRequest, check_listed
from playground.runs.kinds.response.trace import ResponseTrace
from playground.runs.trace import FORMAT, Trace

_SEVERAL = "This holds more than one response: open one at a time."


def from_response(response: Any) -> Trace:
    """Explain another server's reply, from its log-probabilities. It needs no model.

    Give a dict, the object that a client such as `openai` or `ollama` returned, the chunks of a stream, or any of
    these as text.
    """
    if isinstance(response, str):
        messages: Iterable[Any] = messages_in(response)
    elif isinstance(response, Mapping) or hasattr(response, "model_dump") or not isinstance(response, Iterable):
        messages = [response]
    else:
        messages = response
    messages = [it.model_dump() if hasattr(it, "model_dump") else it for it in messages]
    if not messages or not all(isinstance(it, Mapping) for it in messages):
        raise PlaygroundError(UNKNOWN_SHAPE)
    with _damage_named():
        start = last_try_starts(messages)
        earlier = [chunk for message in messages[:start] if not is_error(message) for chunk in chunks_of(message)]
        if any(chunk.finish_reason for chunk in earlier):
            raise PlaygroundError(_SEVERAL)
        request = _request(messages[start:])
    trace = trace_of(request)
    if any(chunk.text for chunk in earlier):
        trace.notices.append("A stream was cut off and then tried again. Only the last try is shown.")
    return trace


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except PlaygroundError:
        raise
    except KeyError as error:
        raise PlaygroundError(f"The response is damaged: a part of it has no {str(error)[:40]}.") from None
    except (TypeError, AttributeError, ValueError, OverflowError):
        raise PlaygroundError(
            "The response is damaged: a part of it is not of the type that its server writes."
        ) from None


def trace_of(request: ResponseRequest) -> Trace:
    steps = list(steps_of(request))
    return ResponseTrace.model_construct(
        format=FORMAT,
        request=request,
        model=None,
        prompt=[],
        outputs=outputs_of(request, steps),
        details=None,
        notices=notices_of(request),
        stats=Stats(new_tokens=len(steps)),
        complete=True,
        steps=steps,
    )


@dataclass
class _PartialReply:
    """A reply, as its chunks arrive."""

    texts: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    finish_reason: str | None = None

    def add(self, chunk: Chunk) -> None:
        steps = list(steps_in(chunk.logprobs))
        if self.finish_reason and (steps or chunk.text):
            raise PlaygroundError(_SEVERAL)
        if chunk.whole:
            self.texts, self.steps = [] if chunk.text else self.texts, [] if steps else self.steps
        self.texts.append(chunk.text)
        self.steps += steps
        self.finish_reason = chunk.finish_reason or self.finish_reason

    def reply(self) -> Reply:
        return Reply(text="".join(self.texts), finish_reason=self.finish_reason, tokens=list(given_tokens(self.steps)))


def _request(messages: list[Any]) -> ResponseRequest:
    chunks = [chunk for message in messages for chunk in chunks_of(message)]
    if not chunks:
        raise PlaygroundError("The response holds no reply, and so no logprobs.")
    replies = {index: _PartialReply() for index in sorted({chunk.reply for chunk in chunks})}
    for chunk in chunks:
        replies[chunk.reply].add(chunk)
    check_listed(sum(1 + len(step.listed) for it in replies.values() for step in it.steps))
    finished = [it.reply() for it in replies.values()]
    if not any(it.tokens for it in finished):
        if any(chunk.calls_tool for chunk in chunks):
            raise PlaygroundError(
                "The reply is a tool call, for which the server gave no logprobs. Ask again without tools, so that "
                "the reply is text. For JSON, give a schema as response_format."
            )
        raise PlaygroundError(f"The response has no logprobs. Ask again, with {chunks[0].how_to_ask} in the request.")
    prompt, finished = _without_echo(finished, messages[-1].get("usage") or {})
    prompt = prompt or _stated(messages, "prompt")
    return ResponseRequest(replies=finished, prompt=prompt, written_by=_stated(messages, "model"))


def _without_echo(replies: list[Reply], usage: Mapping[str, Any]) -> tuple[str | None, list[Reply]]:
    """The prompt that every reply begins with, and the replies without it. Only the usage tells where it ends."""
    if not all(it.echoes for it in replies) or not (drawn := usage.get("completion_tokens")):
        return None, replies
    echoed, uneven = divmod(sum(len(it.tokens) for it in replies) - drawn, len(replies))
    prompts = {"".join(token.written for token in it.tokens[:echoed]) for it in replies}
    prompt = prompts.pop()
    if prompts or uneven or not all(0 < echoed < len(it.tokens) and it.text.startswith(prompt) for it in replies):
        return None, replies
    return prompt, [
        it.model_copy(update={"text": it.text[len(prompt) :], "tokens": it.tokens[echoed:]}) for it in replies
    ]


def _stated(messages: list[Any], name: str) -> str | None:
    """The last event of a Responses stream keeps it under `response`."""
    holders = (it for message in messages for it in (message, message.get("response")) if isinstance(it, Mapping))
    found = next((it[name] for it in holders if isinstance(it.get(name), str)), None)
    return found[-200:] if found and name == "model" else found
