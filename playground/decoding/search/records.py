"""Records of a search among whole texts. Every probability is the sampler's, with the request's knobs."""

from dataclasses import dataclass, field
from typing import Literal

from playground.decoding.records.base import FinishReason, TokenProbability


@dataclass(slots=True)
class Edge(TokenProbability):
    """A token of the tree. `p` is its probability once the tokens before it are written."""

    ends: bool


@dataclass(slots=True)
class SearchStep:
    """One call of the model: what may follow this prefix?"""

    step: int
    parent: int | None
    """The earlier step whose prefix this one goes on from. None is the prompt."""
    tokens: list[Edge]
    """What it adds to that prefix. That is one token, unless a user's decoder jumped ahead or asked again."""
    probability: float
    following: list[Edge]
    """The likeliest next tokens, and the stop tokens."""
    last: bool = False
    """Whether every next token ends the text, at the length limit."""
    past_the_end: bool = False
    """A user's decoder asked about a text that was over. `tokens` then stop where it ended."""


@dataclass(slots=True)
class WholeText:
    text: str
    token_ids: list[int]
    tokens: list[Edge]
    probability: float
    """The chance that the sampler writes exactly these tokens."""
    logprob: float | None
    """Its logarithm. None if the text is impossible."""
    finish_reason: FinishReason
    whole: bool = True
    """False if a user's decoder left it unfinished. `probability` is then that of all the texts that begin so."""
    reasoning: str = ""
    valid: bool | None = None
    """Under a constraint, whether it ended by itself, and matches."""
    why_invalid: str | None = None
    tempered: float | None = None
    """Its probability with `text_temperature` on whole texts. None unless the whole tree was searched."""
    tempered_bounds: list[float] | None = None
    """The least and the most that this can be."""
    token_tempered: float | None = None
    """Its probability with the same temperature on each token."""


@dataclass(slots=True)
class Rival:
    """Another decoder's best text, under the same knobs."""

    decoder: Literal["greedy", "beam", "exact"]
    best: WholeText
    calls: int
    proved: bool = False


@dataclass(slots=True)
class SearchDetails:
    proved: bool = False
    """Whether no prefix that is left could beat the last of the outputs."""
    unsearched: float | None = None
    """The probability of all the texts that the search has not looked at. None for a user's decoder."""
    calls: int = 0
    """The steps, and the calls that finished prefixes greedily."""
    verdict: str = ""
    rivals: list[Rival] = field(default_factory=list)
