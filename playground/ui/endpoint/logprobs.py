"""Log-probabilities in the layouts of chat and of legacy completions."""

from collections.abc import Sequence
from typing import Any

from playground.decoding.records.logprobs import Logprobs
from playground.files.responses.tokens import VERY_UNLIKELY
from playground.wording import unspelt


def chat_logprobs(tokens: Sequence[Logprobs]) -> dict[str, Any]:
    content = [_entry(it.token, it.logprob) | {"top_logprobs": [_entry(*rival) for rival in it.top]} for it in tokens]
    return {"content": content, "refusal": None}


def _entry(token: str, logprob: float | None) -> dict[str, Any]:
    spelling = unspelt(token)
    return {"token": spelling.decode(errors="backslashreplace"), "logprob": logprob, "bytes": list(spelling)}


def legacy_logprobs(tokens: Sequence[Logprobs]) -> dict[str, Any]:
    return {
        "tokens": [_legacy_name(it.token) for it in tokens],
        "token_logprobs": [it.logprob and max(it.logprob, VERY_UNLIKELY) for it in tokens],  # JSON has no -inf
        "top_logprobs": list(map(_legacy_top, tokens)),
        "text_offset": [it.offset for it in tokens],
    }


def _legacy_top(it: Logprobs) -> dict[str, float] | None:
    """The token itself is always listed. Of two tokens that are spelt alike, the likelier is."""
    if it.logprob is None:
        return None
    top: dict[str, float] = {}
    for token, logprob in (*it.top, (it.token, max(it.logprob, VERY_UNLIKELY))):
        top.setdefault(_legacy_name(token), logprob)
    return top


def _legacy_name(token: str) -> str:
    text = unspelt(token).decode(errors="backslashreplace")
    return text if text == token else f"bytes:{text}"
