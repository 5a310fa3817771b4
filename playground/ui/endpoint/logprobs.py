"""The model's own log-probabilities, from before any knob, in the layouts of chat and of legacy completions."""

import codecs
from collections.abc import Sequence
from typing import Any

from playground.decoding.explain.measure import LEADERS
from playground.decoding.records.sampling import Candidate, Choice
from playground.wording import unspelt


def chat_logprobs(choices: Sequence[Choice], rivals: int) -> dict[str, Any]:
    content = [
        _entry(choice, choice.token) | {"top_logprobs": [_entry(choice, it) for it in _likeliest(choice, rivals)]}
        for choice in choices
    ]
    return {"content": content, "refusal": None}


def _entry(choice: Choice, token: Candidate) -> dict[str, Any]:
    spelling = unspelt(token.text)
    text = spelling.decode(errors="backslashreplace")
    return {"token": text, "logprob": _logprob(choice, token), "bytes": list(spelling)}


class LegacyLogprobs:
    """Of one text. It counts the characters so far, since each token's offset is from the start of the prompt."""

    def __init__(self, prompt: str) -> None:
        self._offset = len(prompt)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __call__(self, choices: Sequence[Choice], rivals: int) -> dict[str, Any]:
        return {
            "tokens": [_legacy_name(choice.token) for choice in choices],
            "token_logprobs": [choice.logprob for choice in choices],
            "top_logprobs": [_legacy_top(choice, rivals) for choice in choices],
            "text_offset": [self._advance(choice.token) for choice in choices],
        }

    def _advance(self, token: Candidate) -> int:
        start = self._offset
        self._offset += len(self._decoder.decode(unspelt(token.text)))
        return start


def _legacy_top(choice: Choice, rivals: int) -> dict[str, float]:
    """The chosen token is always listed. Of two tokens that are spelt alike, the likelier is."""
    top: dict[str, float] = {}
    for token in (*_likeliest(choice, rivals), choice.token):
        top.setdefault(_legacy_name(token), _logprob(choice, token))
    return top


def _legacy_name(token: Candidate) -> str:
    text = unspelt(token.text).decode(errors="backslashreplace")
    return text if text == token.text else f"bytes:{text}"


def _likeliest(choice: Choice, rivals: int) -> list[Candidate]:
    """Past the first `LEADERS`, a step lists tokens that the knobs favoured, and likelier ones may be missing."""
    return [it for it in choice.leaders[: min(rivals, LEADERS)] if it.logit is not None]


def _logprob(choice: Choice, token: Candidate) -> float:
    """Log-probabilities differ as their logits do. That holds even where a probability is too small for a float."""
    assert choice.logprob is not None  # a run refuses a token that has no chance
    return min(0.0, choice.logprob + ((token.logit or 0.0) - (choice.token.logit or 0.0)))
