"""Runs in OpenAI's shapes: one whole reply, or the chunks of a stream. `place` says which prompt a run is for."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from playground.decoding.records.logprobs import StepWithLogprobs
from playground.decoding.records.sampling import SampleOutput, SampleStep
from playground.errors import PlaygroundError
from playground.files.links import fingerprint, make_link
from playground.runs.kinds.sample.completion_request import CompletionDetails
from playground.runs.trace import Trace
from playground.ui.endpoint.bodies import Completion
from playground.ui.endpoint.logprobs import chat_logprobs, legacy_logprobs

LONGEST_HEADER = 2000
"""Characters. Proxies drop a response whose headers are long."""

Json = dict[str, Any]


class Reply:
    def __init__(self, completion: Completion, opening: Trace, address: str) -> None:
        """`opening` is the first trace before its first step, and `address` is the page's."""
        self._completion, self._address, self._n = completion, address, opening.request.n
        self._read = self._written = 0  # tokens
        chat_object = "chat.completion.chunk" if completion.stream else "chat.completion"
        self._head = {
            "id": f"{'chatcmpl' if completion.chat else 'cmpl'}-{secrets.token_hex(12)}",
            "object": chat_object if completion.chat else "text_completion",
            "created": int(time.time()),
            "model": opening.request.model or "toy table",
        }

    def headers(self, trace: Trace) -> dict[str, str]:
        link = self._link(trace)
        return {"X-Playground-Link": link} if link and link.isascii() and len(link) <= LONGEST_HEADER else {}

    def whole(self, traces: Sequence[Trace]) -> Json:
        choices = []
        for place, trace in enumerate(traces):
            self._count(trace)
            for sequence, output in enumerate(trace.outputs):
                steps = [step for step in trace.steps if step.sequence == sequence]
                choices.append(self._choice(place, sequence, steps, _finish_reason(output), trace.details))
            if len(traces) > 1:
                choices[place * self._n]["playground"] = self._ours(trace)
        ours = {"playground": self._ours(traces[0])}
        return self._head | {"choices": choices, "usage": self._usage()} | self._fingerprint(traces[0]) | ours

    def first_chunks(self, place: int, opening: Trace) -> list[Json]:
        """The link comes at once, so that a client that leaves early has it too."""
        choices = [self._choice(place, sequence, [], None, opening.details) for sequence in range(self._n)]
        if self._completion.chat:
            choices = [it | {"delta": {"role": "assistant", "content": ""}} for it in choices]
        first, *others = map(self._chunk, choices)
        return [first | {"playground": self._ours(opening)}, *others]

    def chunk(self, place: int, step: SampleStep) -> Json:
        return self._chunk(self._choice(place, step.sequence, [step]))

    def last_chunks(self, place: int, trace: Trace) -> list[Json]:
        self._count(trace)
        ends = (self._choice(place, sequence, [], _finish_reason(it)) for sequence, it in enumerate(trace.outputs))
        chunks = list(map(self._chunk, ends))
        chunks[-1] |= self._fingerprint(trace)
        if self._completion.include_usage and place == len(self._completion.requests) - 1:
            chunks.append(self._head | {"choices": [], "usage": self._usage()})
        chunks[-1]["playground"] = self._ours(trace)
        return chunks

    def _chunk(self, choice: Json) -> Json:
        return self._head | {"choices": [choice]} | ({"usage": None} if self._completion.include_usage else {})

    def _choice(
        self,
        place: int,
        sequence: int,
        steps: Sequence[SampleStep],
        finish_reason: str | None = None,
        start: CompletionDetails | None = None,
    ) -> Json:
        """With `start`, it begins with the prompt, if the client asked for that."""
        completion, logprobs = self._completion, None
        listed = [it.logprobs for it in steps if isinstance(it, StepWithLogprobs) and it.logprobs]
        if listed := [*(start.echo_logprobs if start else ()), *listed]:
            logprobs = chat_logprobs(listed) if completion.chat else legacy_logprobs(listed)
        choice = {"index": place * self._n + sequence, "logprobs": logprobs, "finish_reason": finish_reason}
        text, reasoning = "".join(step.text for step in steps), "".join(step.reasoning for step in steps)
        if not completion.chat:
            return choice | {"text": (start.echo if start else "") + text}
        said = {"content": text} | ({"reasoning_content": reasoning} if reasoning else {})
        if completion.stream:
            return choice | {"delta": said if steps else {}}
        return choice | {"message": {"role": "assistant", **said, "refusal": None}}

    def _count(self, trace: Trace) -> None:
        self._read += trace.stats.prompt_tokens
        self._written += trace.stats.new_tokens

    def _usage(self) -> Json:
        read, written = self._read, self._written
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _fingerprint(self, trace: Trace) -> Json:
        """Only on request, since a link holds the prompt, and clients log this field as if it held no secret."""
        return {"system_fingerprint": self._link(trace)} if self._completion.link_as_fingerprint else {}

    def _ours(self, trace: Trace) -> Json:
        """What OpenAI's shape has no place for."""
        notices, link = list(trace.notices), self._link(trace)
        if self._completion.offers_tools:
            notices.append("The model was not shown the tools, and answers in text.")
        if not link and trace.request.max_new_tokens:
            why = "The request is too large" if trace.details.repeatable else "No text is split into these token ids"
            notices.append(f"{why}, so there is no link.")
        return {"link": link, "seed": trace.request.seed, "notices": notices}

    def _link(self, trace: Trace) -> str | None:
        if not trace.details.repeatable:
            return None
        link: Json = {"tab": "chat" if self._completion.chat else "sampler", "request": trace.request}
        link["revision"] = trace.model.revision if trace.model else None
        if trace.outputs:
            link["fingerprint"] = fingerprint(trace)
            link["view"] = {} if trace.complete else {"steps": len(trace.steps)}
        try:
            return f"{self._address}#{make_link(link)}"
        except PlaygroundError:
            return None


def _finish_reason(output: SampleOutput) -> str:
    """A text that ran out of time on a borrowed GPU was cut short too, and OpenAI has no other word for that."""
    return "stop" if output.finish_reason == "stop" else "length"
