"""A server's log-probabilities, token by token, in the one form that a `response` request has."""

import codecs
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from playground.errors import PlaygroundError
from playground.runs.coherence import ROUNDING
from playground.runs.kinds.response.request import MOST_MASS, GivenToken
from playground.wording import spelt

VERY_UNLIKELY = -9999
"""OpenAI's and vLLM's stand-in, and no measurement."""

_ESCAPED = re.compile(r"bytes:(?=.*\\x[0-9a-f]{2})", re.DOTALL)
_BY_ID = re.compile(r"token_id:\d+")
"""vLLM can name tokens by id. It then gives the chosen token's own bytes, but for a listed one those of the name."""
_LOGITS = "so these are not logprobs. If the server can report logits, turn that off."


class Token(NamedTuple):
    """One token, chosen or only listed."""

    spelling: bytes
    logprob: float | None
    id: int | None = None


class Step(NamedTuple):
    chosen: Token
    listed: list[Token]
    may_add_chosen: bool
    """vLLM and legacy completions list the chosen token even if it was not among the likeliest."""


def steps_in(logprobs: Any) -> Iterator[Step]:
    if isinstance(logprobs, Mapping):
        tokens = logprobs["tokens"]
        tops = logprobs.get("top_logprobs") or [None] * len(tokens)
        for token, logprob, top in zip(tokens, logprobs["token_logprobs"], tops, strict=True):
            listed = [_token({"token": text, "logprob": value}) for text, value in (top or {}).items()]
            yield Step(_token({"token": token, "logprob": logprob}), listed, True)
        return
    for entry in logprobs or []:
        chosen, listed = _token(entry), list(map(_token, entry.get("top_logprobs") or entry.get("top_probs") or []))
        yield Step(chosen, listed, _place(chosen, listed) == 0)  # vLLM puts it first, whatever its rank


def _token(entry: Mapping[str, Any]) -> Token:
    if entry.get("bytes") and not _BY_ID.fullmatch(entry.get("token") or ""):
        spelling = bytes(map(round, entry["bytes"]))  # A table of data may have made 84 into 84.0.
    elif _ESCAPED.match(token := entry["token"] or ""):  # part of a character, in a legacy completion
        spelling = re.sub(rb"\\x([0-9a-f]{2})", lambda it: bytes([int(it[1], 16)]), token[6:].encode())
    else:
        spelling = token.encode(errors="replace")
    logprob = _log(entry["prob"]) if "prob" in entry else entry["logprob"]  # llama.cpp's post_sampling_probs gives prob
    if isinstance(logprob, str):
        raise PlaygroundError(f"The response is damaged: a logprob is the text {logprob[:20]!r}, and not a number.")
    if logprob is not None and logprob > ROUNDING:
        raise PlaygroundError(f"The response holds a log-probability above 0, {_LOGITS}")
    known = logprob is not None and logprob > VERY_UNLIKELY
    return Token(spelling, min(0.0, logprob or 0.0) if known else None, entry.get("id"))


def _log(p: float) -> float | None:
    return math.log(p) if p else None


def _place(chosen: Token, listed: Sequence[Token]) -> int | None:
    """Two tokens can be spelt alike, and llama.cpp spells a chosen one with all the bytes of its character."""
    if chosen.id is not None and all(it.id is not None for it in listed):
        alike = [at for at, it in enumerate(listed) if it.id == chosen.id]
    else:
        alike = [at for at, it in enumerate(listed) if it.spelling == chosen.spelling]
    if chosen.logprob is None:
        return alike[0] if alike else None
    gaps = {at: abs(logprob - chosen.logprob) for at in alike if (logprob := listed[at].logprob) is not None}
    return next((at for at in sorted(gaps, key=gaps.__getitem__) if gaps[at] < ROUNDING), None)


def _place_by_probability(chosen: Token, logprobs: Sequence[float], mass: float) -> int | None:
    """Ollama passes on llama.cpp's spellings without their ids. A token that must be listed is found by its logprob."""
    if chosen.logprob is None or chosen.logprob not in logprobs:
        return None
    must_be_listed = chosen.logprob > logprobs[-1] or math.exp(chosen.logprob) > 1 - mass + ROUNDING
    return logprobs.index(chosen.logprob) if must_be_listed else None


def _is_whole(spelling: bytes) -> bool:
    return bool(spelling) and "\ufffd" not in spelling.decode(errors="replace")


def _once_each(listed: Sequence[Token]) -> list[Token]:
    """Best first. vLLM may list the chosen token twice. Parts of characters can look alike, so they all stay."""
    once: dict[object, Token] = {}
    for at, it in enumerate(listed):
        if it.logprob is not None:
            once.setdefault(it if _is_whole(it.spelling) or it.id is not None else at, it)
    return sorted(once.values(), key=lambda it: -(it.logprob or 0))


def given_tokens(steps: Sequence[Step]) -> Iterator[GivenToken]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    lists_rivals = any(step.listed for step in steps)
    for chosen, listed, may_add_chosen in steps:
        if lists_rivals and not listed and chosen.logprob == 0:
            chosen = chosen._replace(logprob=None)  # llama.cpp's stand-in for a token that a draft model proposed
        listed = _once_each(listed)
        top = [(spelt(it.spelling), it.logprob or 0.0) for it in listed]
        mass = math.fsum(math.exp(logprob) for _, logprob in top)
        if math.fsum(map(math.exp, dict(reversed(top)).values())) > MOST_MASS:  # counting each spelling once
            raise PlaygroundError(f"The probabilities at one step of the response add up to {mass:.2f}, {_LOGITS}")
        if (place := _place(chosen, listed)) is None:
            place = _place_by_probability(chosen, [logprob for _, logprob in top], mass)
        logprob = chosen.logprob if place is None else top[place][1]
        # llama.cpp holds back text that may begin a stop string, and then sends it as part of a later token.
        spelling = (
            listed[place].spelling if place is not None and _is_whole(listed[place].spelling) else chosen.spelling
        )
        if may_add_chosen and place == len(top) - 1 and math.exp(top[-1][1]) < 1 - mass:
            top, place = top[:-1], None  # Tokens that are not listed may lie between it and the others.
        token, text = spelt(spelling), decoder.decode(chosen.spelling)
        yield GivenToken(token=token, text=None if text == token else text, logprob=logprob, top=top, place=place)
