"""A schedule says how many of a block's masks are left after each of its steps."""

import math


def cosine(masks: int, step: int, steps: int) -> float:
    """Slow at first, then fast (MaskGIT, arXiv 2202.04200)."""
    return masks * math.cos(step / steps * math.pi / 2) if step < steps else 0.0


def linear(masks: int, step: int, steps: int) -> float:
    """The same number at each step, and one more in the first steps if they do not divide (LLaDA, arXiv 2502.09992)."""
    each, extra = divmod(masks, steps)
    return max(0, masks - step * each - min(step, extra))


SCHEDULES = {"cosine": cosine, "linear": linear}


def quota(left: int, scheduled: float) -> int:
    """How many of the `left` masks a step has to fill: always at least one."""
    return left - min(left - 1, math.floor(scheduled + 1e-9))
