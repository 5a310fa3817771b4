"""The base of every request, and the fields that several kinds share."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from playground.decoding.constraints.rule import Rule
from playground.runs.requests.needs import ModelRole, Workload
from playground.runs.requests.refusals import named, refusal
from playground.wording import nearest


def option(default: Any, title: str, help: str, *, slider: tuple[float, ...] = (), **bounds: Any) -> Any:
    """A field with its label and help. `slider` is (lowest, highest, step): the useful part of what is allowed."""
    extra: dict[str, Any] | None = {"slider": list(slider)} if slider else None
    return Field(default, title=title, description=help, json_schema_extra=extra, **bounds)


def _plain_number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    if isinstance(value, int) and abs(value) > 10**100:  # Python will not even print the longest integers
        raise ValueError("has too many digits: use a smaller number")
    return value


Number = Annotated[float, BeforeValidator(_plain_number)]
Whole = Annotated[int, BeforeValidator(_plain_number)]
Index = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_plain_number)]
Seed = Annotated[int, Field(ge=0, le=2**63 - 1), BeforeValidator(_plain_number)]
Text = Annotated[str, Field(min_length=1)]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, /, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise refusal(error) from None

    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]  # so that nested objects are not built by it

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        for name in given:
            if name not in known:
                owner = f"this {known['kind'].default} request" if "kind" in known else f"a {cls.__name__.lower()}"
                raise ValueError(f"{named(name)} is not a field of {owner}.{nearest(name, known) or ' Leave it out.'}")
        stated = {name: value for name, value in given.items() if value is not None}
        return cls._implied(stated) | stated

    @classmethod
    def completed(cls, stated: dict[str, Any]) -> dict[str, Any]:
        """With every default filled in, and nothing checked."""
        return {name: field.default for name, field in cls.model_fields.items()} | cls._implied(stated) | stated

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        """Defaults that depend on other fields."""
        return {}


class Message(Fields):
    role: Literal["system", "user", "assistant"]
    content: str


Conversation = Annotated[list[Message], Field(min_length=1, max_length=10_000)]


class Chat(list[Message]):
    """A conversation's messages, and whether the model is to think before it answers them."""

    def __init__(self, messages: Iterable[Message], thinking: bool | None, constrained: bool = False) -> None:
        super().__init__(messages)
        self.thinking, self.constrained = thinking, constrained


def thinking_option() -> Any:
    return option(
        None, "Think first", "Whether a reasoning model thinks before it answers a conversation. Left out, its default."
    )


class Request(Fields):
    """Anything that `playground.run` takes."""

    kind: str

    @abstractmethod
    def check_limits(self) -> None:
        """Refuse what is over the host's limits, with `limits.within`. The size of typed text is checked for all."""

    @abstractmethod
    def workload(self) -> Workload:
        """What each of its models has to do."""

    def models(self) -> dict[str, ModelRole]:
        """The models to load for the job, by the field that names each. The main one is `model`, and comes first."""
        return {}

    def source(self) -> str | None:
        """The text that an encoder-decoder model reads. None if the request has no single such text."""
        return None

    def inner_requests(self) -> list["Request"]:
        """The requests that its job runs in turn. Each loads its own models."""
        return []

    def constraints(self) -> list[Rule]:
        """Its constraints, and those of its inner requests. Each gets a trial before the run."""
        return []

    def is_constrained(self) -> bool:
        """Whether it has a constraint of its own. This is quick, since it reads no schema."""
        return False

    def sequences(self) -> int:
        """How many sequences the run writes at once."""
        return 1

    def length(self) -> int:
        """The most tokens that it adds to each."""
        return 1


class WithModel(Request):
    model: Text | None = option(None, "Model", "A name from the catalogue. Left out, the host's default.")
    precision: Precision = option(
        "auto", "Precision", "The model's arithmetic. auto is fp32, except for a large model on a CUDA card."
    )

    def models(self) -> dict[str, ModelRole]:
        return {"model": ModelRole(self.model, precision=self.precision)}


class WithPrompt(WithModel):
    prompt: str | None = option(None, "Prompt", "What the model continues, or translates.")
    messages: Conversation | None = option(
        None, "Messages", "A conversation to answer, in place of a prompt: a list of role and content."
    )
    thinking: bool | None = thinking_option()
    table: str | None = option(
        None,
        "Toy model",
        "A model you type, one line for each word or phrase, with what may follow it: The: dog 0.6, cat 0.4",
    )

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.prompt is not None and self.messages is not None:
            raise ValueError("Give prompt or messages, not both.")
        if self.table is not None and (self.model or self.messages):
            raise ValueError("table is a model of its own and takes a plain prompt: leave out model and messages.")
        if self.thinking is not None and self.messages is None:
            raise ValueError("thinking is a switch of the chat template: give messages, or leave thinking out.")
        return self

    def models(self) -> dict[str, ModelRole]:
        return {"model": ModelRole(self.model, table=self.table, precision=self.precision)}

    def source(self) -> str | None:
        return None if self.messages else self.prompt or ""

    @property
    def context(self) -> str | Chat:
        return Chat(self.messages, self.thinking, self.is_constrained()) if self.messages else self.prompt or ""


class Seeded(Fields):
    seed: Seed = option(42, "Seed", "The same seed rolls the same dice, on any machine.")
