"""What speculation gained, by the run's own counts, and what it should gain, by the formula of arXiv 2211.17192."""

from dataclasses import dataclass

from playground.decoding.speculate.records import Cost, Forecast, SpeculateOutput, Timing
from playground.wording import count, decimal

CURVE_LENGTH = 8


@dataclass
class Clock:
    """In seconds. `speculative` includes `drafting`."""

    speculative: float = 0.0
    drafting: float = 0.0
    plain: float | None = None


def cost_of(output: SpeculateOutput, clock: Clock, draft_tokens: int, drafting_share: float) -> Cost:
    """`drafting_share` is the share of the rounds that have a draft: lookup often finds nothing to copy."""
    timing = _timing(output, clock)
    lengths = range(1, max(CURVE_LENGTH, draft_tokens) + 1) if output.tested else ()
    return Cost([_forecast(output, timing, length, drafting_share) for length in lengths], timing, _verdict(output))


def _verdict(output: SpeculateOutput) -> str:
    """From the counts alone, which are the same in every run with this seed. A time is not."""
    tokens, checks, guesses = len(output.token_ids), len(output.kept), output.drafted
    saved = tokens - checks
    work = f"The target made {count(checks, 'check')}, where plain decoding takes {count(tokens, 'step')}."
    if not saved:
        return f"{work} So speculation gained nothing{'' if guesses else ', because nothing was guessed'}."
    return (
        f"{work} So speculation cannot be more than {decimal(tokens / checks)} times as fast. "
        f"It can have paid only if a guess costs less than {decimal(saved / guesses)} of a plain step, "
        f"because {guesses:,} {'guess' if guesses == 1 else 'guesses'} saved {count(saved, 'step')}."
    )


def _timing(output: SpeculateOutput, clock: Clock) -> Timing | None:
    if not clock.plain:
        return None
    step = clock.plain / len(output.token_ids)
    guess = clock.drafting / output.drafted / step if output.drafted else 0.0
    check = (clock.speculative - clock.drafting) / len(output.kept) / step
    if check < 1:
        remark = "A check does at least a plain step's work, but it was timed at less. So these times prove no gain."
    else:
        guessing = f", and a guess {decimal(guess)}" if output.drafted else ""
        remark = f"In this one timing, a check cost {decimal(check)} plain steps{guessing}. Another run's may differ."
    return Timing(1000 * clock.speculative, 1000 * clock.drafting, 1000 * clock.plain, guess, check, remark)


def _forecast(output: SpeculateOutput, timing: Timing | None, length: int, drafting_share: float) -> Forecast:
    assert output.acceptance is not None
    # a + a^2 + ... + a^g guesses are kept, and the target adds one token of its own.
    tokens = 1 + drafting_share * sum(output.acceptance**kept for kept in range(1, length + 1))
    if not timing:
        return Forecast(length, tokens, None, None)
    guesses = drafting_share * length
    # The check's cost was measured at one length. Each guess is taken to add the same to it.
    surcharge = max(timing.check_cost - 1, 0) * len(output.kept) / output.drafted
    ideal_cost = 1 + guesses * timing.guess_cost
    return Forecast(length, tokens, tokens / (ideal_cost + guesses * surcharge), tokens / ideal_cost)
