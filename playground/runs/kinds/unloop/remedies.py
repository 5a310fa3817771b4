"""What the attempts show for each knob, in words."""

from collections.abc import Sequence

from playground.decoding.unloop.records import LOOK_AHEAD, Remedy, RepeatKnob, Rewrite, Setting
from playground.wording import quoted

LABELS: dict[RepeatKnob, str] = {
    "repetition_penalty": "Repetition penalty",
    "frequency_penalty": "Frequency penalty",
    "dry_multiplier": "DRY",
    "no_repeat_ngram_size": "N-gram block",
}


def remedy(knob: RepeatKnob, grid: Sequence[Setting], attempts: Sequence[Rewrite], limit: int) -> Remedy:
    own, tried = attempts[0], [it for it in attempts if it.knob == knob]
    if own.is_free:
        return Remedy(knob, None, "The text has no loop to end.")
    if not grid:
        return Remedy(knob, None, "It is already as strong as any setting that is tried.")
    settings = ", ".join(f"{setting:g}" for setting in grid)
    put_off = [it.setting for it in tried if it.loop and len(it.tokens) > limit]
    late = f" At {put_off[-1]:g}, a loop shows only past the length limit." if put_off else ""
    if tried and (last := tried[-1]).is_free:
        why = f"Of {settings}, the weakest that ends the loop is {last.setting:g}. {_change(own, last)}{late}"
        return Remedy(knob, last.setting, why, last.text, last.first_change)
    if len(tried) < len(grid):
        return Remedy(knob, None, f"The search stopped before it had an answer for {grid[len(tried)]:g}.")
    errors = [f" At {it.setting:g} the run fails: {it.error}" for it in tried if it.error]
    return Remedy(knob, None, f"None of {settings} ends the loop.{late}{''.join(errors[:1])}")


def _change(own: Rewrite, it: Rewrite) -> str:
    step = it.first_change
    assert step is not None  # With the same tokens, it would hold the same loop.
    end = "comes to its end with no loop"
    if it.finish_reason == "length":
        end = f"has no loop, even if it goes on for {LOOK_AHEAD} more tokens"
    return (
        f"It first changes token {step + 1}, from {quoted(own.tokens[step])} to {quoted(it.tokens[step])}, "
        f"and the text {end}."
    )
