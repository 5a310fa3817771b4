"""Records of the `prevent` kind."""

from dataclasses import dataclass

from playground.decoding.records.base import TokenProbability
from playground.decoding.records.prevention import Threshold


@dataclass(slots=True)
class TokenThresholds:
    token: TokenProbability
    thresholds: list[Threshold]
    """Empty if the knobs already remove the token, as they may a forced one."""
