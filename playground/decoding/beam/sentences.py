"""Phrases that the record of a search and the report on a path both use."""

from playground.decoding.beam.scoring import BeamRules
from playground.wording import count, decimal


def shortfall(margin: float, line: float) -> str:
    if margin:
        return f"{margin:.3g} below the cut line at {decimal(line)}"
    return "level with the cut line, and a tie goes to the earlier beam, then to the lower token id"


def sum_of(total: float, adjusted: float | None, rules: BeamRules) -> str:
    """With the number that it was ranked by, if that is another."""
    if adjusted is None:
        return f"sum of {decimal(total)}"
    if rules.seed is not None:
        return f"sum of {decimal(total)} ({decimal(adjusted)} with its noise)"
    takers = count(round((total - adjusted) / rules.diversity_penalty), "earlier beam")
    return f"sum of {decimal(total)} ({decimal(adjusted)} after the penalty for {takers} with this token)"
