"""What would have prevented a token, as a table for a terminal or a notebook."""

from collections.abc import Sequence

from playground.decoding.records.prevention import Prevention
from playground.runs.figures.digest import Table, in_quotes

NAMED = 8


def prevention_table(answers: Sequence[Prevention], tokens: Sequence[str]) -> Table:
    rows = []
    for it in answers:
        named = " ".join(in_quotes(tokens[step]) for step in it.also[:NAMED]) or "none"
        more = f" and {len(it.also) - NAMED:,} more" if len(it.also) > NAMED else ""
        rows.append([it.knob, "", ""] if it.setting is None else [it.knob, f"{it.setting:.7g}", named + more])
    title = f"What would have removed token {answers[0].step + 1}, {in_quotes(tokens[answers[0].step])}"
    return Table(title, ("knob", "setting", "other tokens that would go"), rows)
