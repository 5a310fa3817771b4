"""The sampler's knobs, their presets, and the order of the stages that they drive."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from playground.requests.fields import MAX_TEMPERATURE, Fields, Index, Number, Whole, option

StageName = Literal[
    "logit_bias",
    "penalties",
    "dry",
    "no_repeat_ngram",
    "temperature",
    "top_n_sigma",
    "top_k",
    "typical_p",
    "min_p",
    "top_p",
    "xtc",
]
DEFAULT_ORDER: tuple[StageName, ...] = get_args(StageName)


PRESETS: dict[str, dict[str, float]] = {
    name: dict(zip(("temperature", "top_k", "top_p", "min_p", "repetition_penalty"), values, strict=True))
    for name, values in {
        "raw": (1, 0, 1, 0, 1),
        "greedy": (0, 0, 1, 0, 1),
        "balanced": (0.8, 40, 0.9, 0.05, 1.15),
        "chat": (0.7, 20, 0.95, 0, 1),
        "diverse": (1, 50, 0.95, 0, 1),
    }.items()
}


def zero_if_greedy(temperature: float) -> float:
    """A temperature too small to divide by means "take the best token"."""
    return temperature if temperature > 1e-6 else 0.0


class Repeats(Fields):
    """The two knobs that beam search shares with the sampler."""

    repetition_penalty: Number = option(
        1.0,
        "Repetition penalty",
        "Pushes down tokens that are already in the text. 1 is off.",
        slider=(0.5, 3, 0.01),
        ge=0.01,
        le=100,
    )
    no_repeat_ngram_size: Whole = option(
        0,
        "Block repeated n-grams",
        "No run of this many tokens may occur twice. 0 is off.",
        slider=(0, 10, 1),
        ge=0,
        le=1024,
    )


class Knobs(Repeats):
    preset: Literal["raw", "greedy", "balanced", "chat", "diverse"] = option(
        "balanced", "Preset", "A ready-made set of knobs. Any knob that you set overrides it."
    )
    temperature: Number = option(
        1.0,
        "Temperature",
        "Below 1 favours likely tokens, above 1 evens them out. 0 takes the best.",
        slider=(0, 5, 0.05),
        ge=0,
        le=MAX_TEMPERATURE,
    )
    top_k: Whole = option(0, "Top-k", "Keeps the k likeliest tokens. 0 is off.", slider=(0, 200, 1), ge=0, le=2**31 - 1)
    top_p: Number = option(
        1.0, "Top-p", "Keeps the likeliest tokens until they add up to p. 1 is off.", slider=(0, 1, 0.01), ge=0, le=1
    )
    min_p: Number = option(
        0.0,
        "Min-p",
        "Keeps tokens at least this share as likely as the best. 0 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    frequency_penalty: Number = option(
        0.0,
        "Frequency penalty",
        "Taken off a token's logit for each time that it has appeared. 0 is off.",
        slider=(-2, 2, 0.05),
        ge=-100,
        le=100,
    )
    presence_penalty: Number = option(
        0.0,
        "Presence penalty",
        "Taken off a token's logit once, if it has appeared at all. 0 is off.",
        slider=(-2, 2, 0.05),
        ge=-100,
        le=100,
    )
    penalty_scope: Literal["all", "output"] = option(
        "all", "Penalties look at", "Whether repeats count in all the text, or only in the model's own output."
    )
    penalize_stop: bool = option(
        False, "Penalise the stop token", "Let the three penalties push down the token that ends the text, too."
    )
    typical_p: Number = option(
        1.0,
        "Typical-p",
        "Keeps the tokens nearest to average surprise until they pass p. 1 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    top_n_sigma: Number = option(
        0.0,
        "Top-n-sigma",
        "Keeps logits within n standard deviations of the best. 0 is off.",
        slider=(0, 5, 0.05),
        ge=0,
        le=1000,
    )
    xtc_probability: Number = option(
        0.0,
        "XTC chance",
        "How often the top choices are thrown away (XTC: exclude top choices). 0 is off.",
        slider=(0, 1, 0.05),
        ge=0,
        le=1,
    )
    xtc_threshold: Number = option(
        0.1,
        "XTC threshold",
        "Of the tokens at least this likely, only the least likely stays. Above 0.5 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    dry_multiplier: Number = option(
        0.0,
        "DRY strength",
        "Pushes down a token that would extend a repeat (DRY: don't repeat yourself). 0 is off.",
        slider=(0, 5, 0.05),
        ge=0,
        le=100,
    )
    dry_base: Number = option(
        1.75,
        "DRY growth",
        "Each further repeated token multiplies the DRY penalty by this.",
        slider=(1, 4, 0.05),
        ge=1,
        le=100,
    )
    dry_allowed_length: Whole = option(
        2, "DRY free length", "A repeat may grow this long before DRY acts.", slider=(1, 20, 1), ge=1, le=1024
    )
    logit_bias: dict[Index, Annotated[Number, Field(ge=-1e9, le=1e9)]] = option(
        {}, "Logit bias", "An amount to add to the logits of chosen tokens, by token id.", max_length=1000
    )
    order: list[StageName] = option(
        list(DEFAULT_ORDER), "Order of the stages", "The stages named here trade places; the others keep theirs."
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        preset = stated.get("preset", "chat" if "messages" in stated else "balanced")
        return {"preset": preset, **PRESETS.get(preset, {})} if isinstance(preset, str) else {}

    @field_validator("order")
    @classmethod
    def _each_stage_once(cls, order: list[StageName]) -> list[StageName]:
        if twice := [stage for stage in DEFAULT_ORDER if order.count(stage) > 1]:
            raise ValueError(f"names {twice[0]} twice: name each stage at most once")
        return order

    @property
    def greedy(self) -> bool:
        return zero_if_greedy(self.temperature) == 0

    def running_order(self) -> list[StageName]:
        """Every stage: those named in `order` trade places among themselves, and the others keep theirs."""
        named = iter(self.order)
        return [next(named) if stage in self.order else stage for stage in DEFAULT_ORDER]
