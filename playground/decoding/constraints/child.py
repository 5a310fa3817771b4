"""The process of a trial. It reads a task as JSON, and prints its answer. It imports nothing of ours, to start fast."""

import json
import random
import sys
import threading
from typing import Any

STACK_BYTES = 2**19  # less than any thread of the server has, so a grammar that would overflow there does so here
WALK = 64  # bytes


def fault_in(grammar: str) -> str:
    """Compile the grammar and write a little with it. Gives llguidance's complaint, or an empty text."""
    from llguidance import LLMatcher, LLParserLimits, LLTokenizer

    matcher = LLMatcher(LLTokenizer("byte"), grammar, log_level=0, limits=LLParserLimits(verbose_errors=False))
    dice = random.Random(0)
    for _ in range(WALK):
        if not (allowed := [byte for byte, bias in enumerate(matcher.compute_logit_bias()[:255]) if bias]):
            break
        matcher.consume_token(dice.choice(allowed))
    return matcher.get_error()


def fits(schema: Any, value: Any) -> bool:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    validator = validators.validator_for(schema, Draft202012Validator)
    offline: Registry[Any] = Registry()
    return bool(validator(schema, registry=offline, format_checker=validator.FORMAT_CHECKER).is_valid(value))


def answer() -> None:
    task = json.load(sys.stdin)
    print(json.dumps(fault_in(task["grammar"]) if "grammar" in task else fits(task["schema"], task["value"])))


if __name__ == "__main__":
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=answer).start()
