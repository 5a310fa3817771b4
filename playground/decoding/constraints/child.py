"""The process of a trial. It reads a grammar, and prints any complaint. It imports nothing of ours, to start fast."""

import json
import random
import signal
import sys
import threading

STACK_BYTES = 2**19  # less than any thread of the server has, so a grammar that would overflow there does so here
WALK = 64  # bytes


def fault_in(grammar: str, seconds: float) -> str:
    """Compile the grammar and write a little with it. Gives llguidance's complaint, or an empty text."""
    from llguidance import LLMatcher, LLParserLimits, LLTokenizer

    tokenizer = LLTokenizer("byte")
    if sys.platform != "win32":  # This clock counts only our own processor time from here on, and ends the process.
        signal.setitimer(signal.ITIMER_PROF, seconds)
    matcher = LLMatcher(tokenizer, grammar, log_level=0, limits=LLParserLimits(verbose_errors=False))
    dice = random.Random(0)
    for _ in range(WALK):
        if not (allowed := [byte for byte, bias in enumerate(matcher.compute_logit_bias()[:255]) if bias]):
            break
        matcher.consume_token(dice.choice(allowed))
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, 0)
    return matcher.get_error()


def answer() -> None:
    print(json.dumps(fault_in(**json.load(sys.stdin))))


if __name__ == "__main__":
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=answer).start()
