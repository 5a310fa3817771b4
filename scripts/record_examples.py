"""Record the traces that the tabs and the tools open with: python -m scripts.record_examples"""

import itertools
import math
from typing import Any

import playground
from playground.files.questions import read_questions
from playground.paths import ASSETS

CAUSAL, MASKED = {"model": "smollm2-135m"}, {"model": "modernbert"}

OPENERS: dict[str, dict[str, Any]] = {
    "chat": CAUSAL
    | {"kind": "sample", "messages": [{"role": "user", "content": "In one sentence, why is the sky blue?"}]},
    "sampler": CAUSAL | {"kind": "distribution", "prompt": "The capital of France is", "preset": "raw"},
    "beam": CAUSAL | {"kind": "beam", "prompt": "The Eiffel Tower is", "max_new_tokens": 6},
    "denoise": MASKED
    | {
        "kind": "infill",
        "prefix": "To make a good cup of tea,",
        "suffix": "and wait for three minutes.",
        "missing_tokens": 8,
        "steps": 8,
        "temperature": 0,
    },
    "speculate": {
        "kind": "speculate",
        "model": "gpt2",
        "draft": "distilgpt2",
        "prompt": "The best way to learn a new",
        "preset": "raw",
        "temperature": 0.7,
        "seed": 3,
        "max_new_tokens": 20,
        "time_plain": True,
        "draws": 10_000,
    },
}

HUMAN_TEXT = "my grandmother kept bees on the roof of a bakery, and the honey always tasted faintly of burnt toast."
SAMPLED = CAUSAL | {"kind": "sample", "preset": "raw"}
WATERMARKED = SAMPLED | {"prompt": "Once upon a time", "temperature": 0.8, "watermark_bias": 2, "max_new_tokens": 64}


def tools() -> dict[str, dict[str, Any]]:
    """Those of the Evaluate tab."""
    story = SAMPLED | {"prompt": "Once upon a time", "max_new_tokens": 32}
    pool = {"prompt": "The capital of Canada is", "temperature": 0.8, "max_new_tokens": 12, "stop": ["\n"]}
    question = [{"role": "user", "content": "Is the sky blue? Answer Yes or No."}]
    surprise = {"kind": "text", "prompt": "When I was a child,", "text": HUMAN_TEXT, "add_spaces": True}
    return {
        "choose": SAMPLED | pool | {"kind": "choose", "answer": "first_word"},
        "rank": CAUSAL | {"kind": "score", "conversations": [question], "candidates": ["Yes", "No", "It depends"]},
        "surprise": CAUSAL | surprise | {"preset": "chat"},
        "compare": {"kind": "compare", "runs": {"my knobs": story, "greedy": story | {"preset": "greedy"}}},
        "accuracy": accuracy(),
        "detect": CAUSAL | {"kind": "detect", "text": playground.run(WATERMARKED).outputs[0].text.lstrip(", ")},
        "response": response(),
    }


def accuracy() -> dict[str, Any]:
    questions, _ = read_questions((ASSETS / "examples" / "questions.csv").read_bytes(), "questions.csv")
    mine = {"kind": "sample", "preset": "raw", "temperature": 0.8}
    runs = {"greedy": {"kind": "sample", "preset": "greedy"}, "my knobs": mine, "vote of 5": mine | {"n": 5}}
    shared = {"check": "contains", "max_new_tokens": 24, "seed": 42}
    return CAUSAL | shared | {"kind": "accuracy", "questions": questions, "runs": runs}


def response() -> dict[str, Any]:
    """What a server would report of a run in which the dice went wrong, with five rivals for each token."""
    request = SAMPLED | {"prompt": "The capital of Australia is", "max_new_tokens": 12, "stop": ["\n"]}
    runs = (playground.run(request | {"seed": seed}) for seed in itertools.count())
    run = next(run for run in runs if run.outputs[0].text.startswith(" Sydney"))
    tokens = [
        {
            "token": step.choice.token.text,
            "logprob": step.choice.logprob,
            "top_logprobs": [{"token": it.text, "logprob": math.log(it.p)} for it in step.choice.leaders[:5]],
        }
        for step in run.steps
    ]
    [output] = run.outputs
    choice = {"text": output.text, "logprobs": {"content": tokens}, "finish_reason": output.finish_reason}
    reply = {"model": request["model"], "prompt": request["prompt"], "choices": [choice]}
    return playground.from_response(reply).request.model_dump() | {"temperature": run.request.temperature}


if __name__ == "__main__":
    for tab, request in (OPENERS | tools()).items():
        playground.run(request).save(ASSETS / "examples" / f"{tab}.json")
