"""A `sample` request under the rules of OpenAI's API. Only the endpoint makes one."""

from dataclasses import dataclass, replace

from playground.decoding.records.logprobs import Logprobs
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.needs import Workload


class CompletionRequest(SampleRequest):
    """Its input is never cropped, and `max_new_tokens` may be 0."""

    prompt_ids: list[int] | None = None
    """In place of `prompt`. The model reads exactly these."""
    length_given: bool = True
    """If not, the text ends early where the model's context does."""
    rivals: int | None = None
    """How many of the likeliest tokens to list at each step. None asks for no logprobs at all."""
    echo: bool = False

    def source(self) -> str | None:
        return None if self.prompt_ids else super().source()

    def most_prompt_tokens(self) -> int:
        return len(self.prompt_ids or (self.prompt or "").encode())  # a text never has more tokens than bytes

    def workload(self) -> Workload:
        scored = self.most_prompt_tokens() if self.echo and self.rivals is not None else 0
        return replace(super().workload(), scored_rows=scored)


@dataclass(slots=True)
class CompletionDetails:
    echo: str
    """The prompt, if the reply is to begin with it."""
    echo_logprobs: list[Logprobs]
    repeatable: bool
    """Whether the trace's `sample` request repeats the run. It cannot hold token ids that no text is split into."""


class ContextExceeded(PlaygroundError):
    def __init__(self, limit: int, field: str, given: int, new: int) -> None:
        """Clients know this refusal by its first words."""
        super().__init__(
            f"This model's maximum context length is {limit} tokens. However, you requested {given + new} tokens "
            f"({given} in the {field}, {new} for the completion). Shorten the {field}, or lower max_new_tokens."
        )
        self.field = field
