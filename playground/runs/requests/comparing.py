"""What the requests that compare decoders have in common."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from playground.decoding.constraints.rule import Rule
from playground.errors import PlaygroundError
from playground.runs.requests.fields import Request, Text
from playground.runs.requests.limits import check_text

MAX_CONSTRAINTS = 4

Label = Annotated[Text, Field(max_length=200)]


class Comparing(Request):
    if TYPE_CHECKING:  # Each kind declares this field, with the kinds of request that it takes.
        runs: Mapping[str, Any]

    def decoders(self) -> Mapping[str, Any]:
        """Each decoder's request, by its label."""
        return self.runs

    def check_limits(self) -> None:
        for decoder in self.decoders().values():
            check_text(decoder)
            decoder.check_limits()
        if len(self.constraints()) > MAX_CONSTRAINTS:
            raise PlaygroundError(f"runs holds over {MAX_CONSTRAINTS} different constraints: compare fewer at once.")

    def constraints(self) -> list[Rule]:
        return list(dict.fromkeys(rule for decoder in self.decoders().values() for rule in decoder.constraints()))
