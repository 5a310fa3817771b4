"""What each kind of request provides to `run.events`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from playground.decoding.records.base import Token
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models

S = TypeVar("S")


class Job(ABC, Generic[S]):
    """Its constructor checks the request against the model, so that a refusal comes before any step."""

    prompt: Sequence[Token] = ()
    prompt_tokens = 0
    """Set by a job that reads many prompts, and so shows none."""

    @abstractmethod
    def __init__(self, request: Any, models: Models, caller: Caller) -> None: ...

    @classmethod
    def start(cls, request: Any, models: Models, caller: Caller) -> "Job[S]":
        """A kind that has several jobs chooses among them here."""
        return cls(request, models, caller)

    @abstractmethod
    def steps(self) -> Iterator[S]: ...

    @abstractmethod
    def outputs(self, steps: Sequence[S]) -> Sequence[Any]:
        """The result so far. A run that was stopped has fewer steps than it would have had."""

    def details(self) -> Any:
        return None

    def notices(self, steps: Sequence[S]) -> list[str]:
        return []

    def new_tokens(self, steps: Sequence[S], outputs: Sequence[Any]) -> int:
        """How many tokens the run wrote. An output that is not a text, such as a verdict, has none."""
        return sum(len(getattr(output, "token_ids", ())) for output in outputs)

    def work(self, steps: Sequence[S]) -> tuple[int, int]:
        """Forward passes and sequences read, besides those that the job's own models have counted."""
        return 0, 0

    def repeatable(self, request: Request) -> Request:
        """The request for the trace, with any default that the job chose filled in."""
        return request
