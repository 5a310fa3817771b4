"""llguidance follows a text through a grammar, and says which tokens may come next."""

import functools
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from playground.decoding.constraints.faults import refusal
from playground.decoding.constraints.rule import Rule
from playground.decoding.context import shared_length

if TYPE_CHECKING:  # A run with no constraint works without it, as on a borrowed GPU.
    from llguidance import LLMatcher

MAX_STATES = 100_000  # of one run's automaton, at about 1 KB each
SPARE_SECONDS, SECONDS_A_MASK = 1.0, 0.02
"""A run is refused once its masks are this far behind this pace, in processor time. A usual mask takes 0.1 ms, but a
very ambiguous grammar's takes longer with each token."""

_SPECIAL = 0xFF  # never part of UTF-8 text, so llguidance marks its own tokens with it
_NO_TEXT = b"\xfe"  # nor is this, so no grammar allows a token that is spelt so


class Vocabulary:
    """A model's tokens as bytes. A special token has none.

    llguidance also gets a token for each single byte, after the model's own. So any text can be spelt, even with a toy.
    """

    bos_token_id = None

    def __init__(self, spellings: Sequence[bytes]) -> None:
        from llguidance import LLTokenizer, TokenizerWrapper

        self.spellings, self.size = spellings, len(spellings)
        usable = [it if it and _SPECIAL not in it else _NO_TEXT for it in spellings]
        self.tokens = [*usable, *(bytes([byte]) for byte in range(_SPECIAL)), bytes([_SPECIAL]) + b"<end>"]
        self.eos_token_id = len(self.tokens) - 1
        self._tokenizer = LLTokenizer(TokenizerWrapper(self))
        self._compiled = functools.lru_cache(64)(lambda rule, visitor: self._compile(rule))

    def __call__(self, text: bytes) -> list[int]:
        """Spelt byte by byte."""
        return [self.size + min(byte, _NO_TEXT[0]) for byte in text]

    def matcher(self, rule: Rule, visitor: str | None) -> "LLMatcher":
        """A new one. The compiled rule is kept for the same visitor's next run, if there is a visitor."""
        return self._compiled(rule, visitor).deep_copy() if visitor else self._compile(rule)

    def _compile(self, rule: Rule) -> "LLMatcher":
        from llguidance import LLMatcher, LLParserLimits

        limits = LLParserLimits(max_lexer_states=MAX_STATES, verbose_errors=False)
        return LLMatcher(self._tokenizer, rule.for_llguidance, log_level=0, limits=limits)


class Next(NamedTuple):
    tokens: np.ndarray  # bool [vocab]
    bytes: np.ndarray  # bool [255]
    may_end: bool


class Matcher:
    """One for a whole run. To go from one text to another it steps back to where they part, so it is never copied."""

    def __init__(self, rule: Rule, vocabulary: Vocabulary, visitor: str | None = None) -> None:
        self._rule, self._size = rule, vocabulary.size
        self._matcher = vocabulary.matcher(rule, visitor)
        self._read: list[int] = []
        self._spare = SPARE_SECONDS

    def begins(self, ids: Sequence[int]) -> bool:
        """Whether some matching text begins with these tokens."""
        same = len(self._read) if ids[: len(self._read)] == self._read else shared_length(ids, self._read)
        self._matcher.rollback(len(self._read) - same)
        self._read[same:] = ids[same : same + self._matcher.try_consume_tokens(list(ids[same:]))]
        self._check()
        return len(self._read) == len(ids)

    def matches(self, ids: Sequence[int]) -> bool:
        return self.begins(ids) and self._matcher.is_accepting()

    def after(self, ids: Sequence[int]) -> Next | None:
        """None if no matching text begins so."""
        started = time.thread_time()
        if not self.begins(ids):
            return None
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8) > 0
        self._check()
        self._spare = min(self._spare + SECONDS_A_MASK, SPARE_SECONDS) - (time.thread_time() - started)
        if self._spare < 0:
            raise refusal(self._rule, "too expensive")
        return Next(allowed[: self._size], allowed[self._size : -1], self._matcher.is_accepting())

    def _check(self) -> None:
        """After an error, llguidance allows only the end of the text, which would pass for a clean finish."""
        if self._matcher.is_error():
            raise refusal(self._rule, self._matcher.get_error())
