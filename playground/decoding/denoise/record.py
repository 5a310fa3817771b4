"""Writes down what one step did with each mask, and why."""

from collections.abc import Callable, Sequence

from playground.decoding.denoise.policies import Policy, Proposal
from playground.decoding.denoise.records import Cell
from playground.wording import percent


def cells_of(
    ranked: Sequence[Proposal], due: int, committed: int, policy: Policy, threshold: float, label: Callable[[int], str]
) -> list[Cell]:
    """From left to right. The schedule asked for `due` masks, and the first `committed` were filled."""
    cells, line = [], f"the threshold of {percent(threshold)}"
    for rank, it in enumerate(ranked, 1):
        standing = f"{policy.measure(it)} ranks {rank} of {len(ranked)}, and this step has to fill {due}"
        if rank <= due:
            why = f"Committed: {standing}."
        elif rank <= committed:
            why = f"Committed: {standing}, but it reaches {line}."
        else:
            why = f"Not yet: {standing}." + f" It is also under {line}." * policy.adaptive
        numbers = it.position, it.confidence, it.margin, it.entropy, rank
        cells.append(Cell(it.token, label(it.token), *numbers, rank <= committed, why, it.leaders))
    return sorted(cells, key=lambda cell: cell.position)
