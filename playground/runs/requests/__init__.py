"""What all requests share: the common fields, the sampler's knobs, the limits, and parsing. Each kind adds its own."""

from playground.runs.requests.fields import Message, Request
from playground.runs.requests.knobs import Knobs
from playground.runs.requests.parsing import parse

__all__ = ["Knobs", "Message", "Request", "parse"]
