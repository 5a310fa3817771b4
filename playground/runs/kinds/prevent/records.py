"""Records of the `prevent` kind."""

from dataclasses import dataclass

from playground.decoding.records.base import Odds
from playground.decoding.records.prevention import Threshold


@dataclass(slots=True)
class TokenThresholds:
    token: Odds
    thresholds: list[Threshold]
    """A knob is left out if an earlier stage had removed the token, as it may have a forced one."""
