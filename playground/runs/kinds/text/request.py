"""The `text` request."""

from typing import Literal, Self

from pydantic import model_validator

from playground.runs.kinds.sample.request import Sampling
from playground.runs.requests.fields import Precision, Text, option
from playground.runs.requests.needs import ModelRole, Workload


class TextRequest(Sampling):
    """Measure how surprising a given text is, and which of its tokens the knobs would have removed."""

    kind: Literal["text"] = "text"
    text: Text = option(..., "Your text", "Any text, read as the continuation of the prompt.")
    add_spaces: bool = option(
        False,
        "Add spaces",
        "Put one space between the prompt's last word and the text's first, however they were typed.",
    )

    other_model: Text | None = option(
        None, "Other model", "A second model with the same vocabulary. It reads the text too, and the two are compared."
    )
    other_precision: Precision | None = option(
        None, "Other precision", "The second model's arithmetic. Given alone, it compares two precisions of one model."
    )

    @model_validator(mode="after")
    def _two_real_models(self) -> Self:
        if self.compares and self.table is not None:
            raise ValueError("other_model and other_precision compare two real models: leave them out, or table.")
        return self

    @property
    def compares(self) -> bool:
        return bool(self.other_model or self.other_precision)

    def models(self) -> dict[str, ModelRole]:
        roles = super().models()
        if self.compares:
            name, precision = self.other_model or self.model, self.other_precision or "auto"
            roles["other_model"] = ModelRole(name, precision=precision, shares_vocabulary=True, same_padding=False)
        return roles

    def length(self) -> int:
        return len(self.text) // 4 + 1  # an estimate: only the tokenizer can tell

    def check_limits(self) -> None:
        """Only the job can count the text's tokens, so it checks them against the limit."""

    def workload(self) -> Workload:
        tokens = len(self.text.encode())  # a text never has more tokens than bytes
        return Workload(passes=1 + tokens if self.guided else 1, sampled_rows=tokens)
