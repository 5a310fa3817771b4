"""A run in OpenAI's shapes: one whole reply, or the chunks of a stream."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from playground.decoding.explain.measure import LEADERS
from playground.decoding.records.sampling import SampleOutput, SampleStep
from playground.errors import PlaygroundError
from playground.files.links import fingerprint, make_link
from playground.runs.trace import Trace
from playground.ui.endpoint.bodies import Completion
from playground.ui.endpoint.logprobs import LegacyLogprobs, chat_logprobs

Json = dict[str, Any]


class Reply:
    def __init__(self, completion: Completion, opening: Trace, address: str) -> None:
        """`opening` is the trace before its first step, and `address` is the page's."""
        self._completion, self._opening, self._address = completion, opening, address
        request = opening.request
        self._logprobs = [
            chat_logprobs if completion.chat else LegacyLogprobs(request.prompt) for _ in range(request.n)
        ]
        chat_object = "chat.completion.chunk" if completion.stream else "chat.completion"
        self._head = {
            "id": f"{'chatcmpl' if completion.chat else 'cmpl'}-{secrets.token_hex(12)}",
            "object": chat_object if completion.chat else "text_completion",
            "created": int(time.time()),
            "model": request.model or "toy table",
        }

    def whole(self, trace: Trace) -> Json:
        choices = [
            self._choice(index, [step for step in trace.steps if step.sequence == index], _finish_reason(output))
            for index, output in enumerate(trace.outputs)
        ]
        return self._head | {"choices": choices, "usage": _usage(trace), "playground": self._ours(trace)}

    def first_chunks(self) -> list[Json]:
        """The link comes at once, so that a client that leaves early has it too."""
        choices = [self._choice(index, []) for index in range(self._opening.request.n)]
        if self._completion.chat:
            choices = [it | {"delta": {"role": "assistant", "content": ""}} for it in choices]
        first, *others = map(self._chunk, choices)
        return [first | {"playground": self._ours(self._opening)}, *others]

    def chunk(self, step: SampleStep) -> Json:
        return self._chunk(self._choice(step.sequence, [step]))

    def last_chunks(self, trace: Trace) -> list[Json]:
        ends = (self._choice(index, [], _finish_reason(output)) for index, output in enumerate(trace.outputs))
        chunks = list(map(self._chunk, ends))
        if self._completion.include_usage:
            chunks.append(self._head | {"choices": [], "usage": _usage(trace)})
        chunks[-1]["playground"] = self._ours(trace)
        return chunks

    def _chunk(self, choice: Json) -> Json:
        return self._head | {"choices": [choice]} | ({"usage": None} if self._completion.include_usage else {})

    def _choice(self, index: int, steps: Sequence[SampleStep], finish_reason: str | None = None) -> Json:
        completion, logprobs = self._completion, None
        if completion.rivals is not None and steps:
            logprobs = self._logprobs[index]([step.choice for step in steps], completion.rivals)
        choice = {"index": index, "logprobs": logprobs, "finish_reason": finish_reason}
        text, reasoning = "".join(step.text for step in steps), "".join(step.reasoning for step in steps)
        if not completion.chat:
            return choice | {"text": text}
        said = {"content": text} | ({"reasoning_content": reasoning} if reasoning else {})
        if completion.stream:
            return choice | {"delta": said if steps else {}}
        return choice | {"message": {"role": "assistant", **said, "refusal": None}}

    def _ours(self, trace: Trace) -> Json:
        """What OpenAI's shape has no place for."""
        notices, link = list(trace.notices), None
        if (self._completion.rivals or 0) > LEADERS:
            notices.append(f"A run records the {LEADERS} likeliest tokens at each step, so no more are listed.")
        try:
            link = f"{self._address}#{make_link(self._link(trace))}"
        except PlaygroundError:
            notices.append("The request is too large for a link.")
        return {"link": link, "seed": trace.request.seed, "notices": notices}

    def _link(self, trace: Trace) -> Json:
        link: Json = {"tab": "chat" if self._completion.chat else "sampler", "request": trace.request}
        link["revision"] = trace.model.revision if trace.model else None
        if trace is not self._opening:
            link["fingerprint"] = fingerprint(trace)
            link["view"] = {} if trace.complete else {"steps": len(trace.steps)}
        return link


def _finish_reason(output: SampleOutput) -> str:
    """A text that ran out of time on a borrowed GPU was cut short too, and OpenAI has no other word for that."""
    return "stop" if output.finish_reason == "stop" else "length"


def _usage(trace: Trace) -> Json:
    read, written = trace.stats.prompt_tokens, trace.stats.new_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
