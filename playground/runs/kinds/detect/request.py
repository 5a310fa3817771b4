"""The `detect` request."""

import copy
from typing import Any, Literal

from playground.runs.requests.fields import Request, Text, WithModel, option
from playground.runs.requests.knobs import Knobs
from playground.runs.requests.needs import ModelRole, Workload


def _as_in(owner: type[WithModel | Knobs], name: str) -> Any:
    """The same field, with its default, bounds and help."""
    return copy.copy(owner.model_fields[name])


class DetectRequest(Request):
    """Count a text's green tokens, to tell whether it carries a watermark. The model's weights are not needed."""

    kind: Literal["detect"] = "detect"
    model: Text | None = _as_in(WithModel, "model")
    text: str = option(..., "Text to check", "The text alone, without the prompt that it followed.")
    watermark_fraction: float = _as_in(Knobs, "watermark_fraction")
    watermark_key: int = _as_in(Knobs, "watermark_key")

    def models(self) -> dict[str, ModelRole]:
        return {"model": ModelRole(self.model, weights=False)}

    def check_limits(self) -> None:
        """Only the job can count the text's tokens, so it checks them against the limit."""

    def workload(self) -> Workload:
        return Workload()
