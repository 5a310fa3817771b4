"""Token healing: the prompt's last token is taken back, and the first new tokens must spell its bytes again."""

import functools

import numpy as np

from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import Rule


def agrees(spelling: bytes, owed: bytes) -> bool:
    """A token may spell some of the bytes that are owed, or all of them and more."""
    return bool(spelling) and (spelling.startswith(owed) or owed.startswith(spelling))


@functools.lru_cache(64)
def healers(vocabulary: Vocabulary, rule: Rule | None, owed: bytes, visitor: str) -> np.ndarray:  # bool [vocab]
    """What a token spells beyond `owed` has to begin a match. That can be 30,000 checks, so the answer is kept."""
    matcher = Matcher(rule, vocabulary, visitor) if rule else None
    return np.array(
        [
            agrees(spelling, owed) and (not matcher or matcher.begins(vocabulary(spelling[len(owed) :])))
            for spelling in vocabulary.spellings
        ]
    )
