"""The `text` request."""

from typing import Literal

from playground.runs.kinds.sample.request import Sampling
from playground.runs.requests.fields import Text, option
from playground.runs.requests.needs import Workload


class TextRequest(Sampling):
    """Measure how surprising a given text is, and which of its tokens the knobs would have removed."""

    kind: Literal["text"] = "text"
    text: Text = option(..., "Your text", "Any text, read as the continuation of the prompt.")
    add_spaces: bool = option(
        False,
        "Add spaces",
        "Put one space between the prompt's last word and the text's first, however they were typed.",
    )

    def length(self) -> int:
        return len(self.text) // 4 + 1  # an estimate: only the tokenizer can tell

    def check_limits(self) -> None:
        """Only the job can count the text's tokens, so it checks them against the limit."""

    def workload(self) -> Workload:
        tokens = len(self.text.encode())  # a text never has more tokens than bytes
        return Workload(passes=1 + tokens if self.guided else 1, sampled_rows=tokens)
