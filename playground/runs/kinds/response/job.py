"""The `response` kind, when it is run as a request, as a link does. `files/responses` opens one with no job."""

from collections.abc import Iterator, Sequence

from playground.runs.kinds.response.reading import notices_of, outputs_of, steps_of
from playground.runs.kinds.response.records import ResponseOutput, ResponseStep
from playground.runs.kinds.response.request import ResponseRequest
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models


class ResponseJob(Job[ResponseStep]):
    def __init__(self, request: ResponseRequest, models: Models, caller: Caller) -> None:
        self.request, self.caller = request, caller

    def steps(self) -> Iterator[ResponseStep]:
        self.caller.raise_if_cancelled()
        yield from steps_of(self.request)

    def outputs(self, steps: Sequence[ResponseStep]) -> list[ResponseOutput]:
        return outputs_of(self.request, steps)

    def notices(self, steps: Sequence[ResponseStep]) -> list[str]:
        return notices_of(self.request)

    def new_tokens(self, steps: Sequence[ResponseStep], outputs: Sequence[ResponseOutput]) -> int:
        return len(steps)
