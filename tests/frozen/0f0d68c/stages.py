from typing import Annotated

import playground


@playground.stage
def top_a(logits, a: Annotated[float, (0, 5)] = 0.2):
    """Drop tokens below a times the square of the best probability."""
    p = logits.softmax(-1)
    return logits.masked_fill(p < a * p.max() ** 2, float("-inf"))


@playground.stage
def no_echo(logits, history, on: bool = True, last: int = 1, label: str = "none"):
    """Drop the last few tokens."""
    if on:
        logits[history[-last:]] = float("-inf")
    return logits


@playground.stage
class Cooling:
    """Start hot, and cool down with each token."""

    def __init__(self, start: float = 2.0, rate: float = 0.9):
        self.temperature, self.rate = start, rate

    def __call__(self, logits):
        return logits / self.temperature

    def accept(self, token):
        self.temperature = max(0.1, self.temperature * self.rate)
