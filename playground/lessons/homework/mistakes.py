"""The usual mistakes, each with a way to recognise it and what to tell the student."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from playground.lessons.homework.case import Answer, Case, Row, first_difference, kept, probabilities, same_distribution
from playground.lessons.homework.ties import Ties
from playground.wording import percent


@dataclass(frozen=True)
class Difference:
    """Two answers to one case. `given`, `yours` and `right` are the rows of the first step that differs."""

    case: Case
    answer: Answer
    reference: Answer

    @cached_property
    def step(self) -> int:
        return first_difference(self.answer, self.reference) or 0

    @property
    def given(self) -> Row:
        return self.case.rows[self.step]

    @property
    def yours(self) -> Row:
        return self.answer[self.step]

    @property
    def right(self) -> Row:
        return self.reference[self.step]

    @cached_property
    def dropped(self) -> set[int]:
        return kept(self.right) - kept(self.yours)

    @cached_property
    def extra(self) -> set[int]:
        return kept(self.yours) - kept(self.right)

    @cached_property
    def probs(self) -> Row:
        return probabilities(self.given)

    @property
    def knob(self) -> float:
        """For a method that has only one."""
        return next(iter(self.case.knobs.values()))

    def logits_of(self, tokens: set[int]) -> set[float]:
        return {self.given[token] for token in tokens}

    def keeps_where(self, rule: Callable[[int], bool]) -> bool:
        """Whether the student kept just the tokens that pass the rule, with or without the best one."""
        passing = set(filter(rule, kept(self.given)))
        return kept(self.yours) in (passing, passing | {self.given.index(max(self.given))})


class Mistake(NamedTuple):
    words: str
    shows: Callable[[Difference], bool]
    certain: bool = True
    """One case proves it. Otherwise it is a guess at the cause, and must fit most of the cases that differ."""


def diagnosis(against: str, smallest: Difference, others: Sequence[Difference], ties: Ties) -> str:
    """What differs, and then the mistake in the smallest case that explains the most of the others."""
    explains = {
        mistake: sum(map(mistake.shows, others))
        for mistake in (*ANY_STAGE, *BY_METHOD.get(against, ()), *LAST_RESORT)
        if mistake.shows(smallest) and (ties == "keep" or mistake is not _TIE)
    }
    likely = [mistake for mistake, cases in explains.items() if mistake.certain or cases >= max(3, 0.75 * len(others))]
    specific = [mistake for mistake in likely if mistake not in LAST_RESORT] or likely
    cause = f" {max(specific, key=explains.__getitem__).words}" if specific else ""
    return _what_differs(smallest) + cause


def hint_for_error(case: Case) -> str:
    """What is special about a case on which the student's code failed, though it ran on others."""
    if case.knobs.get("temperature") == 0:
        return _GREEDY
    if case.knobs.get("top_k", 0) > len(case.rows[0]):
        return "top_k may be larger than the vocabulary, and then every token stays."
    if any(len(kept(row)) < len(row) for row in case.rows):
        return "A logit of -inf is a token that an earlier stage removed."
    return ""


def _what_differs(it: Difference) -> str:
    you = f"At step {it.step + 1}, you" if len(it.case.rows) > 1 else "You"
    if len(kept(it.yours)) != len(kept(it.right)):
        return f"{you} kept {len(kept(it.yours))}, the reference {len(kept(it.right))}."
    if it.dropped:
        return f"{you} kept token {min(it.extra)}, where the reference kept token {min(it.dropped)}."
    yours, right = probabilities(it.yours), probabilities(it.right)
    token = max(kept(it.right), key=lambda token: abs(yours[token] - right[token]))
    if percent(yours[token]) == percent(right[token]):
        return f"{you} kept the right tokens, but their probabilities differ slightly from the reference's."
    return f"{you} gave token {token} {percent(yours[token])}, the reference {percent(right[token])}."


def _returns_probabilities(it: Difference) -> bool:
    return min(it.yours) >= 0 and math.isclose(sum(it.yours), 1, abs_tol=1e-4)


def _removes_with(it: Difference, stand_in: Callable[[float], bool]) -> bool:
    return bool(it.extra) and all(stand_in(it.yours[token]) for token in it.extra)


def _is_sorted_answer(it: Difference) -> bool:
    return any(same_distribution(it.yours, tuple(sorted(it.right, reverse=falling))) for falling in (True, False))


def _splits_a_tie(it: Difference) -> bool:
    return bool(it.dropped) and not it.extra and it.logits_of(it.dropped) <= it.logits_of(kept(it.yours))


def _drops_the_last(it: Difference) -> bool:
    """The least likely of the reference's tokens, and no other."""
    return not it.extra and it.logits_of(it.dropped) == {min(it.logits_of(kept(it.right)))}


def _keeps_the_next(it: Difference) -> bool:
    beyond = it.logits_of(kept(it.given) - kept(it.right))
    return not it.dropped and bool(beyond) and it.logits_of(it.extra) == {max(beyond)}


def _holds_exactly_p(it: Difference) -> bool:
    return bool(it.extra) and math.isclose(sum(it.probs[token] for token in kept(it.right)), it.knob, abs_tol=1e-6)


def _crosses_p(it: Difference) -> bool:
    return _drops_the_last(it) and sum(it.probs[token] for token in kept(it.yours)) < it.knob


def _adds_up_unsorted(it: Difference) -> bool:
    return it.knob > 0 and it.keeps_where(lambda token: sum(it.probs[:token]) < it.knob)


def _is_like_mirostat(
    it: Difference, *, start: float = 2, sign: float = 1, base: float = 2, renormalised: bool = True
) -> bool:
    """Whether the student's tokens are those of mirostat 2 with a mistake, up to the step that differs."""
    tau, eta = it.case.knobs["mirostat_tau"], it.case.knobs["mirostat_eta"]
    mu = start * tau
    for step, row in enumerate(it.case.rows[: it.step + 1]):
        probs = probabilities(row)
        survivors = {token for token in kept(row) if -math.log(probs[token], base) <= mu or row[token] == max(row)}
        if survivors != kept(it.answer[step]):
            return False
        if step < it.step:
            token = it.case.accepted[step]
            mass = sum(probs[other] for other in survivors) if renormalised and token in survivors else 1
            mu -= sign * eta * (-math.log(probs[token] / mass, base) - tau)
    return True


def _follows_a_forced_token(it: Difference) -> bool:
    return any(token not in kept(it.reference[step]) for step, token in enumerate(it.case.accepted[: it.step]))


def _guess(words: str, shows: Callable[[Difference], bool]) -> Mistake:
    return Mistake(words, shows, certain=False)


_GREEDY = "Temperature 0 is greedy: keep only the largest logit, and the lowest id of a tie."
ANY_STAGE = (
    _guess("The logits came back unchanged.", lambda it: same_distribution(it.yours, it.given)),
    _guess("You returned probabilities. Return logits, with -inf for a removed token.", _returns_probabilities),
    _guess(
        "You set a removed token's logit to 0, which still gives it a chance. Use -inf.",
        lambda it: _removes_with(it, lambda logit: logit == 0),
    ),
    Mistake(
        "A very low logit makes a token unlikely, but does not remove it. Use -inf.",
        lambda it: _removes_with(it, lambda logit: logit < max(it.yours) - 200),
    ),
    _guess("You returned the logits in sorted order. Put each back at its own token's place.", _is_sorted_answer),
    Mistake(
        "You brought back a token that an earlier stage had removed. A logit of -inf must stay -inf.",
        lambda it: bool(kept(it.yours) - kept(it.given)),
    ),
)
_TIE = Mistake("You split a tie. A token that ties with the last one kept stays too.", _splits_a_tie)
_SHIFTED = _guess(
    "The tokens are right, but you changed their probabilities. A filter leaves the logits that it keeps as they are.",
    lambda it: not it.dropped and not it.extra,
)
_FORCED = Mistake(
    "A token that the stage had removed was forced. Its surprise comes from its probability before the stage.",
    _follows_a_forced_token,
)
LAST_RESORT = (Mistake("You removed every token. The likeliest one always stays.", lambda it: not kept(it.yours)),)

BY_METHOD: dict[str, Sequence[Mistake]] = {
    "temperature": (
        Mistake(_GREEDY, lambda it: it.knob == 0),
        _guess(
            "You multiplied by the temperature. Divide by it.",
            lambda it: it.knob > 0 and same_distribution(it.yours, tuple(logit * it.knob for logit in it.given)),
        ),
        _guess(
            "You divided the probabilities. Divide the logits, and return those.",
            lambda it: it.knob > 0 and same_distribution(it.yours, tuple(p / it.knob for p in it.probs)),
        ),
    ),
    "top_k": (
        _TIE,
        _guess("You dropped the k-th token itself. Compare with <, not <=, and count from 1.", _drops_the_last),
        _guess("You kept one place too many. The k-th best token is at index k - 1.", _keeps_the_next),
        _SHIFTED,
    ),
    "top_p": (
        Mistake("The likelier tokens hold exactly p, and that is enough. Stop on reaching p.", _holds_exactly_p),
        Mistake("You dropped the token that crosses p.", _crosses_p),
        _TIE,
        _guess("You kept a token after p was reached.", _keeps_the_next),
        _guess("You added up the tokens in the order of their ids. Sort them first.", _adds_up_unsorted),
        _guess(
            "You compared each token's own probability with p. Compare their running total.",
            lambda it: it.keeps_where(lambda token: it.probs[token] >= it.knob),
        ),
        _SHIFTED,
    ),
    "min_p": (
        Mistake(
            "You dropped a token that lies exactly on the line. Keep those at or above it.",
            lambda it: it.knob == 1 and bool(it.dropped),
        ),
        _guess(
            "You compared each probability with min_p itself. The line is min_p times the largest probability.",
            lambda it: it.keeps_where(lambda token: it.probs[token] >= it.knob),
        ),
        _guess(
            "You compared logits with min_p times the largest logit. Compare probabilities.",
            lambda it: it.keeps_where(lambda token: it.given[token] >= it.knob * max(it.given)),
        ),
        _SHIFTED,
    ),
    "mirostat": (
        _guess("Your mu never moves. Update it in accept(token).", partial(_is_like_mirostat, sign=0)),
        _guess("Your mu starts at tau. Start it at 2 tau.", partial(_is_like_mirostat, start=1)),
        _guess("Your mu moves the wrong way. Subtract eta (surprise - tau).", partial(_is_like_mirostat, sign=-1)),
        _guess("You measured surprise in nats. Use bits: -log2 p.", partial(_is_like_mirostat, base=math.e)),
        _guess(
            "You took the written token's probability from before the cut. Take it from the tokens that are left.",
            partial(_is_like_mirostat, renormalised=False),
        ),
        _FORCED,
        _SHIFTED,
    ),
    "mirostat_1": (_FORCED, _SHIFTED),
}
