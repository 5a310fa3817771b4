"""The requests that the benchmarks make."""

from typing import Any

CAUSAL, MASKED = "smollm2-135m", "modernbert"
PROMPT = "The old lighthouse keeper climbed the stairs every night, and"
STOP_ID = 2  # SmolLM2's
ENDLESS = {"logit_bias": {str(STOP_ID): -100}}  # so that every run has its full length

APPLES = [{"role": "user", "content": "Tom has 3 apples and buys 4 more. How many apples does he have?"}]
APPLES_REPLY = "Tom bought 4 more apples than he had originally, so he has 3 + 4 = 7 apples."  # on seed 4

TRANSLATOR = "t5-small"
SOURCE = (
    "translate English to German: The old lighthouse keeper climbed the stairs every night, "
    "and watched the ships until the sun came up over the sea."
)

PREFIX, SUFFIX = "When the storm reached the island, the keeper", " and the ships came safely home."
INFILL = {"kind": "infill", "model": MASKED, "prefix": PREFIX, "suffix": SUFFIX, "missing_tokens": 16}


def story(number: int, tokens: int = 64) -> dict[str, Any]:
    """A visitor's run with the default knobs. The number leads the prompt, so two share a few digits at most."""
    prompt = f"{number:04d}"[::-1] + f" years ago. {PROMPT}"
    return {"kind": "sample", "model": CAUSAL, "prompt": prompt, "max_new_tokens": tokens, "seed": number} | ENDLESS
