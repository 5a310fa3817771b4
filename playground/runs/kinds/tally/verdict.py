"""What many runs show, in words. A share is called off only if chance could hardly have done it."""

import math
from collections.abc import Sequence

from playground.runs.kinds.tally.records import Tally, TextCount
from playground.wording import count, percent, quoted

FALSE_ALARMS = 0.01


def verdict(tally: Tally, texts: Sequence[TextCount], true_texts: int) -> str:
    wrong = tally.runs - tally.valid
    if not tally.valid:
        return "Every run wrote an impossible text."
    opening = f"{percent(wrong / tally.runs) + ' of the runs' if wrong else 'No run'} wrote an impossible text."
    evidence = {it.text: tally.valid * _divergence(it.runs / tally.valid, it.truth) for it in texts if it.truth}
    # By Chernoff's bound, chance gives a text this much evidence, on either side, at most 2 exp(-evidence) of the time.
    off = [it for it in texts if evidence.get(it.text, 0) > math.log(2 * true_texts / FALSE_ALARMS)]
    if not off:
        return f"{opening} {'Among the others, no' if wrong else 'No'} text is clearly too common or too rare."
    most = max(off, key=lambda it: (round(abs(it.runs / tally.valid - it.truth), 9), it.runs))
    share = f"{percent(most.runs / tally.valid)} of the {count(tally.valid, 'other run' if wrong else 'run')}"
    return f"{opening} {quoted(most.text)} has a true probability of {percent(most.truth)}, but came out in {share}."


def _divergence(share: float, p: float) -> float:
    """The KL divergence between two coins."""
    return sum(a * math.log(a / max(b, 1e-300)) for a, b in ((share, p), (1 - share, 1 - p)) if a)
