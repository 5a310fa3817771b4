"""Short ways to make a request in a test."""

from playground import run

PETS = """
<start>: The 1
The: nice 0.5, dog 0.4, car 0.1
nice: woman 0.4, house 0.3, guy 0.3
dog: has 0.9, runs 0.05, and 0.05
car: drives 0.5, is 0.3, turns 0.2
"""
"""Greedy writes "nice woman" (0.2), and misses "dog has" (0.36)."""


def ask(kind, **fields):
    return run({"kind": kind} | fields)


def answer(kind, **fields):
    return ask(kind, **fields).outputs[0]


def turns(*texts, system=None):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *messages] if system else messages


def prompt_text(trace):
    return "".join(token.text for token in trace.prompt)
