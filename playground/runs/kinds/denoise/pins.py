"""From the pins that a person asked for to one token at each pinned position."""

import itertools
from collections.abc import Mapping

from playground.decoding.spacing import in_a_word, spaced_after
from playground.errors import PlaygroundError, within
from playground.protocols import Tokenizer
from playground.runs.kinds.denoise.request import Denoising
from playground.wording import count, quoted

_ANY_WORD = "word"  # stands for a position that is still masked


def pinned_tokens(request: Denoising, tokenizer: Tokenizer, given: list[str], gaps: list[int]) -> dict[int, int]:
    """`given` holds the texts around the gaps, as they were typed."""
    typed_before = dict(zip(itertools.accumulate(gaps, initial=0), given[:-1], strict=False))
    tokens: dict[int, int] = {}
    for position, pin in sorted(request.pins.items()):
        if isinstance(pin, str) and request.add_spaces:
            neighbour = tokenizer.label(tokens[position - 1]) if position - 1 in tokens else _ANY_WORD
            pin = _with_its_space(typed_before.get(position) or (neighbour if position else ""), pin)
        tokens[position] = pin if isinstance(pin, int) else _one_token(tokenizer, pin)
    if request.unpin_word is not None:
        labels = {position: tokenizer.label(token) for position, token in tokens.items()}
        for position in _word_at(request.unpin_word, labels, gap_starts=set(typed_before)):
            del tokens[position]
    return tokens


def _with_its_space(before: str, word: str) -> str:
    """A space that was typed before a gap belongs to the gap's first token."""
    if not word.strip():
        return word
    return " " + word.strip() if before.endswith(" ") or word.startswith(" ") else spaced_after(before, word.strip())


def _one_token(tokenizer: Tokenizer, word: str) -> int:
    with within("pins"):
        tokens = tokenizer.encode(word)
    if len(tokens) != 1:
        raise PlaygroundError(f"pins: {quoted(word[:30])} is {count(len(tokens), 'token')}, and a position holds one.")
    return tokens[0]


def _word_at(position: int, labels: Mapping[int, str], gap_starts: set[int]) -> range:
    """The pinned positions that spell one word with this one. A word never reaches into another gap."""

    def goes_on(at: int) -> bool:
        if at in gap_starts or at not in labels or at - 1 not in labels:
            return False
        left, right = labels[at - 1], labels[at]
        return in_a_word(left.rstrip("'’")[-1:]) and in_a_word(right.lstrip("'’")[:1])  # "don" + "'t" is one word

    first = last = position
    while goes_on(first):
        first -= 1
    while goes_on(last + 1):
        last += 1
    return range(first, last + 1)
