"""How long work says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Told what is going on, in words for the user, and the share done if that is known."""


def silent(message: str, share: float | None) -> None:
    """The `Progress` of a caller who is not listening."""
