"""Records of the `sample`, `text` and `distribution` kinds."""

from dataclasses import dataclass, field

from playground.decoding.records.base import ConstrainedOutput, FinishReason, Loop, ModelInfo, Token, TokenProbability
from playground.decoding.records.divergence import Divergence


@dataclass(slots=True)
class Candidate(TokenProbability):
    """A token at one step. `p` is the model's probability, and `final` the one after the knobs."""

    final: float
    logit: float | None
    """None stands for minus infinity."""
    removed_by: str | None


@dataclass(slots=True)
class FunnelRow:
    stage: str
    label: str
    kept: int
    mass: float
    """The share of the probability that reached the stage which its survivors held."""
    cut: float | None
    """For a filter, the probability that its least likely survivor had on reaching it."""
    reason: str
    skipped: bool


@dataclass(slots=True)
class Note:
    """What one stage adds to a step's record, for its picture."""

    state: dict[str, float] = field(default_factory=dict)
    """Its state before the step, as fields of a `distribution` request."""
    numbers: dict[str, float] = field(default_factory=dict)
    leaders: dict[str, list[float]] = field(default_factory=dict)
    """Series with one value for each of the step's leaders."""


@dataclass(slots=True)
class Allowance:
    """What a constraint, or token healing, allowed at one step."""

    mass: float
    """The model's own probability of the allowed tokens."""
    expected: list[TokenProbability]
    """The likeliest of them."""
    overruled: bool
    """The model's favourite was forbidden."""
    no_choice: bool
    """The token's text had to come next, though it may have been possible to split it otherwise."""


@dataclass(slots=True)
class Choice:
    """How one token was chosen."""

    token: Candidate
    logprob: float | None
    rank: int
    """Its place in the model's ranking, from 1. Tied tokens share a rank."""
    forced: bool
    dart: float
    hit: Candidate | None
    """The token that the dart hit, if another was forced."""
    hit_start: float
    """Where the slice that the dart hit begins."""
    leaders: list[Candidate]
    """The model's likeliest tokens and the likeliest after the knobs, in the model's order."""
    tail: float
    final_tail: float
    """The mass outside `leaders`, before and after the knobs."""
    entropy: float
    """Of the model's distribution, in bits."""
    stop_p: float
    final_stop_p: float
    possible: int
    """How many tokens the model gave any chance."""
    kept: int
    funnel: list[FunnelRow]
    notes: dict[str, Note] = field(default_factory=dict)
    """By the name of the stage."""
    allowance: Allowance | None = None


@dataclass(slots=True)
class SampleStep:
    sequence: int
    step: int
    choice: Choice
    text: str = ""
    """What this step adds to the answer. Half a character or half a stop string is held back."""
    reasoning: str = ""
    finish_reason: FinishReason | None = None


@dataclass(slots=True)
class TextStep(SampleStep):
    divergence: Divergence | None = None
    """If a second model read the text too."""


@dataclass(slots=True)
class Healing:
    taken_back: Token
    """It is left out of the trace's `prompt`, and the first new tokens spell it again."""
    text: str
    """The characters that the prompt lost with it. An output's text does not repeat them."""


@dataclass
class SampleOutput(ConstrainedOutput):
    text: str
    token_ids: list[int]
    logprobs: list[float]
    finish_reason: FinishReason
    reasoning: str
    perplexity: float | None
    loop: Loop | None


@dataclass
class TextOutput(SampleOutput):
    removed_by: list[str | None]
    """For each token, the stage that would have made it impossible."""
    other_model: ModelInfo | None = None
    """The second model that read the text. Without one, this and the fields after it are None."""
    other_perplexity: float | None = None
    kl: list[float] | None = None
    """The KL divergence from the first model to the second at each token, in nats."""
    flips: list[int] | None = None
    """The steps at which their favourites differ."""
    verdict: str | None = None


@dataclass(slots=True)
class Explanation(Candidate):
    rank: int
    after: list[float]
    """Its probability after each row of the funnel."""
    why: str
    occurrences: list[int]
    """Where the text holds the earlier tokens that got it penalised, counted from the start of the prompt."""


@dataclass(slots=True)
class Lookup:
    """A typed word. If it is several tokens, the first is followed."""

    word: str
    tokens: list[Token]
    first: Explanation | None


@dataclass(slots=True)
class Working(Token):
    """One row of the softmax, worked by hand."""

    logit: float
    scaled: float
    exp: float
    """exp(scaled - the largest scaled logit)."""
    p: float


@dataclass(slots=True)
class Arithmetic:
    after: str | None
    """The stage whose logits these are, or None for the model's own."""
    temperature: float
    total: float
    rows: list[Working]


@dataclass(slots=True)
class Curve:
    """The running total of probability by rank, before any stage cuts the tail."""

    after: str | None
    ranks: list[int]
    totals: list[float]
    cuts: dict[str, int]
    """For each stage that keeps a run of the likeliest tokens, the last rank that it keeps."""


@dataclass(slots=True)
class Dialect:
    """The knobs as another library's arguments."""

    library: str
    arguments: str
    gaps: list[str]


@dataclass(slots=True)
class DistributionOutput:
    kept: int
    probs: list[float]
    removed_by: list[str | None]
    explained: list[Explanation]
    """The leaders, the drawn token and the first 100 watched tokens."""
    why_not: list[Lookup]
    arithmetic: Arithmetic
    curve: Curve
    counts: dict[int, int]
    """How many of the request's `draws` hit each leader."""
    dialects: list[Dialect]
