"""The `detect` kind. By chance, a known share of a text's tokens is green. Far more than that is a watermark."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from playground.decoding.stages.watermark import green_tokens
from playground.runs.kinds.detect.records import DetectOutput, DetectStep
from playground.runs.kinds.detect.request import DetectRequest
from playground.runs.requests.limits import within
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models
from playground.wording import count, percent

THRESHOLD = 3.0  # as in transformers


class DetectJob(Job[DetectStep]):
    def __init__(self, request: DetectRequest, models: Models, caller: Caller) -> None:
        self.request, self.loaded, self.caller = request, models["model"], caller
        self.ids = self.loaded.tokenizer.encode(request.text)
        self.prompt_tokens = len(self.ids)
        within(len(self.ids), "The number of tokens in text", "max_total_tokens")

    def steps(self) -> Iterator[DetectStep]:
        """A pair of tokens counts once. Otherwise a loop of green tokens would look like a watermark."""
        self.caller.raise_if_cancelled()
        seen, green = set[tuple[int, int]](), 0
        for token in self.loaded.tokens(self.ids[:1]):
            yield DetectStep(token.id, token.text, green=None, counted=False, z=0.0)
        for pair, is_green in self._pairs():
            counted = pair not in seen
            seen.add(pair)
            if counted and is_green:
                green += 1
            z = z_score(green, len(seen), self.request.watermark_fraction)
            yield DetectStep(pair[1], self.loaded.tokenizer.label(pair[1]), is_green, counted, z)

    def outputs(self, steps: Sequence[DetectStep]) -> list[DetectOutput]:
        colours, fraction = [step.green for step in steps if step.counted], self.request.watermark_fraction
        scored, green = len(colours), colours.count(True)
        z, p = z_score(green, scored, fraction), p_value(green, scored, fraction)
        return [DetectOutput(scored, green, z, THRESHOLD, p, verdict(green, scored, fraction))]

    def notices(self, steps: Sequence[DetectStep]) -> list[str]:
        if not 0 < len(steps) < len(self.ids):
            return []
        return [f"The verdict covers only the first {len(steps):,} of the text's {len(self.ids):,} tokens."]

    def _pairs(self) -> Iterator[tuple[tuple[int, int], bool]]:
        """Each pair of neighbours, and whether it ends in a green token. A green list is slow to draw, so only once."""
        followers = defaultdict[int, list[int]](list)
        for previous, token in itertools.pairwise(self.ids):
            followers[previous].append(token)
        settings = self.loaded.info.vocab_size, self.request.watermark_fraction, self.request.watermark_key
        green_after: dict[int, set[int]] = {}
        for previous, token in itertools.pairwise(self.ids):
            if previous not in green_after:
                asked = torch.tensor(followers[previous])
                green_after[previous] = set(asked[torch.isin(asked, green_tokens(previous, *settings))].tolist())
            yield (previous, token), token in green_after[previous]


def z_score(green: int, scored: int, fraction: float) -> float:
    if not scored:
        return 0.0
    return (green - fraction * scored) / math.sqrt(scored * fraction * (1 - fraction))


def p_value(green: int, scored: int, fraction: float) -> float:
    """The binomial tail, summed exactly. For a short text, the bell curve would understate it many times over."""
    if not green:
        return 1.0
    tosses = torch.distributions.Binomial(scored, torch.tensor(fraction, dtype=torch.float64))
    tail = tosses.log_prob(torch.arange(green, scored + 1, dtype=torch.float64)).exp().sum()
    return min(max(float(tail), math.ulp(0.0)), 1.0)  # never 0, which would read as "impossible"


def verdict(green: int, scored: int, fraction: float) -> str:
    if not scored:
        return "Nothing to count yet: a token's colour depends on the one before it, so a text needs at least two."
    tally = f"Green tokens: {green:,} of {scored:,}, where chance gives about {fraction * scored:,.1f}."
    z = z_score(green, scored, fraction)
    if z > THRESHOLD:
        chance = percent(p_value(green, scored, fraction))
        return (
            f"Watermark found. {tally} That is z = {z:.2f}, above the threshold of {THRESHOLD:g}. "
            f"With no watermark, the chance of so many is {chance}."
        )
    if z_score(scored, scored, fraction) <= THRESHOLD:
        return f"Too short to tell. {tally} With {count(scored, 'token')} counted, even all green would not be enough."
    return f"No watermark found with this key. {tally} That is z = {z:.2f}, and it takes more than {THRESHOLD:g}."
