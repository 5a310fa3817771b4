"""Textbooks sort the tokens and cut the list, which can split a tie. The built-in stages keep a tie whole.

A method's definition allows both, so each function here says whether some rule for ties keeps just these tokens.
"""

from collections.abc import Callable
from typing import Literal

from playground.lessons.homework.case import REMOVED, Answer, Case, kept, probabilities, same_distribution

Ties = Literal["either", "keep"]
"""Whether any rule for ties gets the mark, or only that of the built-in stages."""

ROUNDING = 1e-5


def differs_only_in_ties(against: str, case: Case, answer: Answer) -> bool:
    if against not in RULES:
        return False
    [given], [yours] = case.rows, answer
    tokens = kept(yours)
    others = kept(given) - tokens
    return (
        bool(tokens)
        and same_distribution(yours, tuple(logit if token in tokens else REMOVED for token, logit in enumerate(given)))
        and all(given[token] <= min(given[it] for it in tokens) for token in others)
        and RULES[against](case, tokens)
    )


def _greedy(case: Case, tokens: set[int]) -> bool:
    [row] = case.rows
    return case.knobs["temperature"] == 0 and all(row[token] == max(row) for token in tokens)


def _top_k(case: Case, tokens: set[int]) -> bool:
    return len(tokens) == case.knobs["top_k"]


def _top_p(case: Case, tokens: set[int]) -> bool:
    """A total of exactly p is a tie too: some books stop there, and others take one more token."""
    probs, p = probabilities(case.rows[0]), case.knobs["top_p"]
    total, least = sum(probs[token] for token in tokens), min(probs[token] for token in tokens)
    tied = {token for token, it in enumerate(probs) if it == least}
    last = least * len(tied) if tied <= tokens else least
    return total - last - ROUNDING <= p <= total + ROUNDING


RULES: dict[str, Callable[[Case, set[int]], bool]] = {"temperature": _greedy, "top_k": _top_k, "top_p": _top_p}
