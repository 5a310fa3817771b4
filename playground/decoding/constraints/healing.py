"""Token healing: the prompt's last token is taken back, and the first new token must begin with all its bytes.

A shorter token would spell a word in scraps, which the model seldom saw, and it would go on with more scraps.
"""

import functools

import numpy as np

from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import Rule


@functools.lru_cache(64)
def healers(vocabulary: Vocabulary, rule: Rule | None, owed: bytes, visitor: str) -> np.ndarray:  # bool [vocab]
    """What a token spells beyond `owed` has to begin a match. That can be 30,000 checks, so the answer is kept."""
    matcher = Matcher(rule, vocabulary, visitor) if rule else None
    return np.array(
        [
            spelling.startswith(owed) and (not matcher or matcher.begins(vocabulary(spelling[len(owed) :])))
            for spelling in vocabulary.spellings
        ]
    )
