"""All that the decoding algorithms know about a model. Engines and algorithms meet only here."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from torch import Tensor

Ids = Sequence[int]


class LanguageModel(Protocol):
    """A causal model. No cache handle crosses this interface: the engine finds the longest cached prefix itself."""

    @property
    def vocab_size(self) -> int: ...

    @property
    def context_length(self) -> int: ...

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        """Raw float32 logits, [rows, vocab], on the model's device (on the CPU, if that is MPS).

        Sequence i gives the rows of its last `last[i]` positions (one, by default), sequence after sequence.
        A caller that wants many positions asks for them in chunks, and never writes into the result.
        """
        ...


class SamplingRequest(Protocol):
    """How a run is going to sample the logits that it asks for.

    On a GPU, sampling thirty rows costs little more than sampling one. So the batcher, which has every run's logits
    at once, starts all their requests together. A run whose request nobody started samples by itself.
    """

    def start_together(self, requests: Sequence[Any], logits: Tensor) -> Callable[[], None]:
        """Start sampling. `logits` has the requests' rows in order. The function returned waits for the results."""
        ...


sampling_request: ContextVar[SamplingRequest | None] = ContextVar("sampling_request", default=None)
"""Set around one call of `LanguageModel.logits`."""


class MaskedModel(Protocol):
    """A model that predicts masked tokens from both sides."""

    @property
    def vocab_size(self) -> int: ...

    @property
    def context_length(self) -> int: ...

    def logits(self, ids: Ids) -> Tensor:
        """Raw float32 logits at the positions that hold the mask token, left to right: [masks, vocab]."""
        ...


class Tokenizer(Protocol):
    @property
    def size(self) -> int:
        """How many ids have a token. A model's vocabulary may be padded beyond it."""
        ...

    @property
    def start_id(self) -> int | None: ...

    @property
    def opening_ids(self) -> Ids:
        """What the tokenizer puts before every prompt: nothing, the start token, or several, as `[gMASK]<sop>`."""
        ...

    @property
    def end_id(self) -> int | None: ...

    @property
    def mask_id(self) -> int | None: ...

    @property
    def reserved_ids(self) -> frozenset[int]:
        """Special and `[unused]` tokens."""
        ...

    @property
    def has_chat_template(self) -> bool: ...

    def encode(self, text: str) -> list[int]:
        """Plain text: nothing is added, and the name of a special token is just text."""
        ...

    def encode_prompt(self, text: str) -> list[int]:
        """As the model's own tokenizer would, with `opening_ids` once. Empty text is those, or the start token."""
        ...

    def encode_chat(self, messages: Sequence[Mapping[str, str]], reply: str = "") -> list[int]:
        """The templated conversation and `reply`, tokenised as one string.

        The assistant's turn is opened, or left open if the last message is its own. In a message, the name of a
        special token is just text.
        """
        ...

    def decode(self, ids: Ids) -> str:
        """Special tokens keep their names, and spaces are not tidied."""
        ...

    def label(self, token: int) -> str:
        """The token as it reads in mid-sentence, leading space included. Partial bytes are written `<0xE4>`."""
        ...

    def spelling(self, token: int) -> bytes:
        """The same as bytes. A reserved token has none."""
        ...
