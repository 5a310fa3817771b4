"""Records of a beam search."""

from dataclasses import dataclass, field
from typing import Literal

from playground.decoding.records.base import ConstrainedOutput, FinishReason, Token

Fate = Literal["kept", "finished", "pruned", "blocked"]
Verdict = Literal["won", "search_error", "model_error", "impossible", "open", "drawn", "not_drawn"]


@dataclass(slots=True)
class Extension(Token):
    """A beam plus one token: a node of the search tree."""

    parent: int | None
    """The beam's place among the previous step's extensions. None is the prompt."""
    logprob: float
    """After the penalties. For a blocked token, what it would have had without the block."""
    total: float
    rank: int | None
    """From 1, within its group. A blocked token has none, and nor has a repeat."""
    fate: Fate
    margin: float | None
    """How far below its cut line a pruned extension fell."""
    why: str
    group: int = 0
    adjusted: float | None = None
    """What it was ranked by, if not its total: that less the diversity penalty, or its noisy sum."""


@dataclass(slots=True)
class Hypothesis(ConstrainedOutput):
    """A finished text. Its score is total / divisor."""

    text: str
    token_ids: list[int]
    score: float
    total: float
    length: int
    divisor: float
    finish_reason: FinishReason
    logprobs: list[float]
    """The raw model's, one a token."""
    tokens: list[str]
    node: int
    """Its place among the extensions of step `length - 1`."""
    group: int = 0
    noisy: float | None = None
    """In a stochastic search, its noisy sum. The highest is the first draw."""


@dataclass(slots=True)
class GroupCut:
    """One group's cut lines, as `BeamStep` describes them."""

    group: int
    cut: float | None
    finish_cut: float | None


@dataclass(slots=True)
class BeamStep:
    step: int
    extensions: list[Extension]
    cut: float | None
    """The lowest total that went on (or, at the length limit, finished). None if there was room to spare.
    If endings left too few of the ranked extensions to fill the beam, it is the lowest that was ranked.
    Where extensions have an `adjusted` sum, both lines are on that scale."""
    finish_cut: float | None
    """The total at rank `beam_width`, which a stop token must reach to finish."""
    finished: list[Hypothesis]
    groups: list[GroupCut] = field(default_factory=list)
    """In a search with groups, the lines of each that is still going. `cut` and `finish_cut` are then None."""

    def lines(self, group: int) -> GroupCut | None:
        """None if that group has ended."""
        every = self.groups or [GroupCut(0, self.cut, self.finish_cut)]
        return next((it for it in every if it.group == group), None)


@dataclass(slots=True)
class PathReport:
    """What the search did to one given path."""

    text: str
    tokens: list[Token]
    totals: list[float]
    """Running sums. They end early at a token that is blocked or impossible."""
    score: float | None
    """None unless the path ends in a stop token or at the length limit."""
    lost_at: int | None
    """The step, from 0, at which the search dropped it."""
    margin: float | None
    verdict: Verdict
    why: str
    shortened: bool = False
    """The given text was longer than the length limit, and this is about its first tokens."""


@dataclass(slots=True)
class BeamDetails:
    ended: str = ""
    ranking: list[Hypothesis] = field(default_factory=list)
    """Every finished text, best first, or the draws in their order. Under a constraint, valid ones lead."""
    greedy: PathReport | None = None
    why_not: PathReport | None = None
