"""The two ways in which a run ends early."""

from collections.abc import Iterator
from contextlib import contextmanager

NOT_NUMBERS = "The model's logits are not numbers. Set precision to fp32 or bf16 and try again."


class PlaygroundError(ValueError):
    """A request that cannot be run. The message is one line for the user: it names the field and the fix."""


class Cancelled(Exception):
    """The visitor pressed Stop or left."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """A refusal inside the block begins with `place`, such as the name of a file or of a field."""
    try:
        yield
    except PlaygroundError as problem:
        raise PlaygroundError(f"{place}: {problem}") from None
