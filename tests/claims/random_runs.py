"""Random requests, on which the page's claims are tried."""

import random

from playground import PlaygroundError
from tests.runs.service.asking import ask

WORDS = "abcdef"
CUTS = {"top_k": 5, "top_p": 0.93, "min_p": 0.03}
OTHERS = {
    "temperature": 1.7,
    "repetition_penalty": 1.4,
    "typical_p": 0.9,
    "top_n_sigma": 1.5,
    "no_repeat_ngram_size": 2,
    "xtc_probability": 0.5,
    "mirostat": 2,
    "dry_multiplier": 0.8,
    "watermark_bias": 2.0,
    "logit_bias": {3: 1.5},
}
STAGES = ["top_k", "top_p", "min_p", "temperature", "penalties", "typical_p", "no_repeat_ngram", "xtc", "mirostat"]


def toy(dice, words=WORDS):
    """Small whole weights, so that there are ties. The words have the ids from 2 on, and 1 ends the text."""
    rows = []
    for word in words:
        weights = {it: dice.choice([1, 1, 2, 3, 5, 9, 20]) for it in words} | {"<end>": 1}
        rows.append(f"{word}: " + ", ".join(f"{it} {w}/{sum(weights.values())}" for it, w in weights.items()))
    return {"table": "\n".join(rows), "prompt": "a"}


def knobs(dice):
    preset = dice.choice(["raw", "raw", "greedy", "balanced", "chat", "diverse"])
    chosen = dict(
        dice.sample(sorted(CUTS.items()), dice.randint(0, 2)) + dice.sample(list(OTHERS.items()), dice.randint(0, 2))
    )
    order = dice.sample([*STAGES, "constraint"], dice.choice([0, 0, 4, 10]))
    return {"preset": preset, "seed": dice.randrange(1000), "order": order, "mirostat_tau": 1.5} | chosen


def sampled(seeds, *, model=False, length=6):
    """Runs that were not refused, each with the fields that `text`, `prevent` and `distribution` share with it."""
    for seed in seeds:
        dice = random.Random(seed)
        shared = ({"prompt": "the"} if model else toy(dice)) | knobs(dice)
        if dice.random() < 0.3:
            shared["regex"] = "[a-z ]+" if model else "( [a-e])( [b-f])*"
        tokens = range(70, 90) if model else range(3, 7)
        force = {dice.randrange(length): dice.choice(tokens) for _ in range(dice.choice([0, 0, 1, 2]))}
        try:
            yield shared, ask("sample", **shared, force=force, max_new_tokens=length)
        except PlaygroundError:  # It forced a forbidden token, or a cut came before the constraint.
            if "regex" not in shared:
                raise


def forcing(shared, ids, **changes):
    """How each token fares when the same text is written again."""
    trace = ask("sample", **shared | changes, force=dict(enumerate(ids)), max_new_tokens=len(ids))
    return [step.choice for step in trace.steps]
