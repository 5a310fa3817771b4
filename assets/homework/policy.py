"""Write a denoising policy. Count its valid Sudoku grids, and its passes, with:

playground tally --stages policy.py --policy my_policy --texts sudoku --temperature 1 --steps 8 --schedule linear
"""

from torch import Tensor

import playground


@playground.policy
def my_policy(probs: Tensor, candidates: Tensor, count: int) -> list[int]:
    # `probs` is [masks, vocab], and `candidates` has the token that was drawn for each mask.
    # Return the rows to commit: at least one. `count` is only the schedule's wish, and you may ignore it.
    # Aim for 100% valid grids in under 9 passes. Which masks can be filled together without any risk?
    return list(range(count))
