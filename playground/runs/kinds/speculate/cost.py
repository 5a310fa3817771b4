"""What speculation should gain, by the formula of arXiv 2211.17192, beside what it was measured to gain."""

from dataclasses import dataclass

from playground.decoding.speculate.records import Cost, Forecast, SpeculateOutput, Timing
from playground.wording import decimal

CURVE_LENGTH = 8
LEVEL = 0.05  # times closer than this are within the noise of one measurement


@dataclass
class Clock:
    """In seconds. `speculative` includes `drafting`."""

    speculative: float = 0.0
    drafting: float = 0.0
    plain: float | None = None


def tokens_a_round(acceptance: float, guesses: int) -> float:
    """(1 - a^(g+1)) / (1 - a), written as its series so that a = 1 needs no special case."""
    return sum(acceptance**kept for kept in range(guesses + 1))


def cost_of(output: SpeculateOutput, clock: Clock, draft_tokens: int, drafting_share: float) -> Cost:
    """`drafting_share` is the share of the rounds that have a draft: lookup often finds nothing to copy."""
    timing = _timing(output, clock) if clock.plain else None
    if output.acceptance is None:
        return Cost([], timing)
    forecasts = []
    for length in range(1, max(CURVE_LENGTH, draft_tokens) + 1):
        forecast = Forecast(length, 1 + drafting_share * (tokens_a_round(output.acceptance, length) - 1), None, None)
        if timing:
            guesses = drafting_share * length
            # The check's cost was measured at one length. Each guess is taken to add the same to it.
            surcharge = max(timing.check_cost - 1, 0) * len(output.kept) / output.drafted
            check = min(timing.check_cost, 1) + guesses * surcharge
            forecast.speedup = forecast.tokens / (guesses * timing.guess_cost + check)
            forecast.ideal_speedup = forecast.tokens / (guesses * timing.guess_cost + 1)
        forecasts.append(forecast)
    return Cost(forecasts, timing)


def _timing(output: SpeculateOutput, clock: Clock) -> Timing:
    assert clock.plain
    tokens, rounds = len(output.token_ids), len(output.kept)
    step = clock.plain / tokens
    guess = clock.drafting / output.drafted / step if output.drafted else 0.0
    check = (clock.speculative - clock.drafting) / rounds / step
    speedup = clock.plain / clock.speculative
    result = "was faster" if speedup > 1 + LEVEL else "was slower" if speedup < 1 - LEVEL else "made little difference"
    verdict = (
        f"Speculation {result}. An average round wrote {decimal(tokens / rounds)} tokens, in the time that plain "
        f"decoding writes {decimal(clock.speculative / rounds / step)}: "
        f"{decimal(clock.drafting / rounds / step)} for guessing and {decimal(check)} for the check."
    )
    if speedup <= 1 + LEVEL:
        verdict += f" {_why_no_gain(output, guess, check)}"
    return Timing(1000 * clock.speculative, 1000 * clock.drafting, 1000 * clock.plain, guess, check, verdict)


def _why_no_gain(output: SpeculateOutput, guess_cost: float, check_cost: float) -> str:
    if not output.drafted:
        return "Nothing was guessed, so there was nothing to gain."
    useful = sum(output.kept) / output.drafted
    if guess_cost >= useful:
        return (
            f"A guess cost {decimal(guess_cost)} of a plain step, and saved only {decimal(useful)} of one on average. "
            "Try fewer guesses, or a target that is much larger than its draft."
        )
    if check_cost > 1:
        return "Checking several tokens took longer than writing one, and that used up what the guesses saved."
    return "Too few guesses were kept to gain much."
