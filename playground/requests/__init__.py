"""What can be asked for. This package is the only home of defaults, bounds, presets and help text."""

from playground.requests.compare import AnyRequest, CompareRequest
from playground.requests.fields import Message, Request
from playground.requests.kinds import (
    BeamRequest,
    ContinueRequest,
    DistributionRequest,
    InfillRequest,
    SampleRequest,
    ScoreRequest,
    TextRequest,
)
from playground.requests.knobs import Knobs
from playground.requests.parsing import KINDS, parse

__all__ = [
    "KINDS",
    "AnyRequest",
    "BeamRequest",
    "CompareRequest",
    "ContinueRequest",
    "DistributionRequest",
    "InfillRequest",
    "Knobs",
    "Message",
    "Request",
    "SampleRequest",
    "ScoreRequest",
    "TextRequest",
    "parse",
]
