"""The stop strings of a request that writes text."""

from typing import Annotated

from pydantic import Field, field_validator

from playground.runs.requests.fields import Fields, Text, option

StopString = Annotated[Text, Field(max_length=1000)]


class Stopping(Fields):
    stop: list[StopString] = option([], "Stop strings", "The text ends just before the first of these.", max_length=64)

    @field_validator("stop", mode="before")
    @classmethod
    def _one_or_many(cls, stop: object) -> object:
        return [stop] if isinstance(stop, str) else stop
