"""The records of the `choose` kind."""

from dataclasses import dataclass, field
from typing import Literal

from playground.decoding.records.sampling import Healing, SampleOutput

Rule = Literal["likelihood", "per_token", "vote", "mbr"]
AnswerPart = Literal["whole", "first_line", "first_word", "last_number"]


@dataclass(slots=True)
class ChooseOutput:
    """What one rule made of the pool."""

    rule: Rule
    scores: list[float | None]
    """One for each text. A text with no tokens, not even a stop token, has no `per_token` score."""
    winner: int
    """The first text with the highest score."""
    text: str
    """The winner's text."""
    tokens: list[int] = field(default_factory=list)
    """For `likelihood` and `per_token`: how many tokens each score covers."""
    answers: list[str | None] = field(default_factory=list)
    """For `vote`: the answer that each text gives, if any."""
    agreement: list[list[float]] = field(default_factory=list)
    """For `mbr`: the chrF, from 0 to 1, of each row's text against each column's. A score is its row's mean."""


@dataclass(slots=True)
class Pool:
    texts: list[str]
    samples: list[SampleOutput]
    """If the texts were drawn, what a `sample` request gives for each."""
    healing: Healing | None = None
