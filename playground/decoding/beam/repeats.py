"""A constraint leaves few texts, and each can be split into tokens in many ways. Those splits would fill the beam."""

from collections.abc import Sequence

from playground.decoding.beam.extensions import Beam
from playground.decoding.beam.scoring import BeamRules

DEPTH = 8
"""How many times the usual number of extensions are looked at, so that enough remain."""


def without_repeats(
    ranked: Sequence[Beam], finished: Sequence[Beam], rules: BeamRules
) -> tuple[list[Beam], list[Beam]]:
    """The shortlist, and the extensions that were passed over on the way to filling it.

    An extension is a repeat if a likelier one has written the same, or has written what this one must go on to.
    """
    constraint = rules.constraint
    if not (constraint and constraint.rule):
        return list(ranked), []
    rivals = [(beam, constraint.spelling(beam.ids)) for beam in finished if rules.ends(beam.ids)]
    shortlist, repeats = list[Beam](), list[Beam]()
    for beam in ranked:
        if len(shortlist) == rules.shortlist:
            break
        text = constraint.spelling(beam.ids)
        if any(
            theirs.startswith(text)
            and rival.total + rival.noise >= beam.total + beam.noise
            and constraint.forces(beam.ids, theirs[len(text) :])
            for rival, theirs in rivals
        ):
            repeats.append(beam)
            continue
        shortlist.append(beam)
        if rules.seed is None or rules.ends(beam.ids):  # A draw is fair only if no other text is lost with the repeat.
            rivals.append((beam, text))
    return shortlist, repeats
