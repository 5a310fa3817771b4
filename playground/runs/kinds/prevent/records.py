"""Records of the `prevent` kind."""

from dataclasses import dataclass

from playground.decoding.records.base import Odds
from playground.decoding.records.prevention import Threshold


@dataclass(slots=True)
class TokenThresholds:
    token: Odds
    thresholds: list[Threshold]
    """Empty if the knobs already remove the token, as they may a forced one."""
