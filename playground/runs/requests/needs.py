"""What a request needs from the host: its models, and about how much work from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class TrueTexts(NamedTuple):
    """What a perfect denoiser is made of."""

    weights: Mapping[str, float]
    given: Sequence[str]
    """The texts around the gaps."""


@dataclass(frozen=True)
class ModelRole:
    """One of a request's models. `Request.models` lists them by the field that names each, such as `model`."""

    name: str | None
    """None is the host's default."""
    kind: Literal["causal", "masked"] = "causal"
    table: str | TrueTexts | None = None
    """A typed toy model, in place of a named one."""
    precision: str = "auto"
    shares_vocabulary: bool = False
    """Whether its token ids must mean the same as those of `model`."""
    same_padding: bool = True
    """If so, whether it must also give as many logits. Many models give more than they have tokens."""
    weights: bool = True
    """False if the job needs only the tokenizer and the size of the vocabulary."""


@dataclass(frozen=True)
class Workload:
    """An upper estimate, made before any text is tokenised. A host that borrows a GPU reserves time by it."""

    passes: int = 0
    sampled_rows: int = 0
    """Rows of logits to sample from or to rank, besides one in each pass."""
    scored_rows: int = 0
    """Rows in which only a known token's probability is read."""
    model: str | None = None
    """Which model does this work, for a request that loads none of its own."""
