"""What a short list of the likeliest tokens does and does not settle. The missing mass is never shared out."""

import math
from collections.abc import Iterator, Sequence

from playground.decoding.explain.prevention import KNOBS, Standing, threshold
from playground.decoding.repetition import find_loop
from playground.runs.kinds.response.records import Listed, ResponseOutput, ResponseStep, Suspect
from playground.runs.kinds.response.request import GivenToken, Reply, ResponseRequest
from playground.wording import percent, quoted

SUSPECTS = 5
UNLIKELY = 0.1
COUNTLESS = 2**31 - 1  # tokens


def steps_of(request: ResponseRequest) -> Iterator[ResponseStep]:
    for sequence, reply in enumerate(request.replies):
        for step, token in enumerate(reply.tokens):
            yield _step(sequence, step, token)


def _step(sequence: int, step: int, given: GivenToken) -> ResponseStep:
    listed = [Listed(text, math.exp(logprob)) for text, logprob in given.top]
    p = None if given.logprob is None else math.exp(given.logprob)
    rest = max(0.0, 1 - math.fsum(it.p for it in listed) - (p if p and given.place is None else 0))
    at_most = min([rest, *(it.p for it in listed[-1:])])
    best, worst = _standings(p, listed, rest, at_most)
    return ResponseStep(
        sequence=sequence,
        step=step,
        token=given.token,
        text=given.token if given.text is None else given.text,
        p=p,
        listed=listed,
        place=given.place,
        rest=rest,
        unlisted_at_most=at_most,
        best_rank=best.above + 1,
        worst_rank=worst.above + 1 if worst.above < COUNTLESS else None,
        thresholds=[threshold(knob, best, worst) for knob in KNOBS],
    )


def _standings(p: float | None, listed: Sequence[Listed], rest: float, at_most: float) -> tuple[Standing, Standing]:
    """The best case for the token, and the worst, in which all the unlisted mass is a hair ahead of it."""
    most, least = (at_most, 0.0) if p is None else (p, p)
    above = [it.p for it in listed if it.p > most]
    top = max([most, *above, 1e-300])
    best = Standing(len(above), math.fsum(above), most / top, most)
    if at_most <= least:
        return best, best
    above = [it.p for it in listed if it.p > least]
    hidden = min(COUNTLESS, math.ceil(rest / least) - 1) if least > 1e-300 else COUNTLESS
    return best, Standing(len(above) + hidden, math.fsum(above) + rest, least / max(top, at_most), least)


def outputs_of(request: ResponseRequest, steps: Sequence[ResponseStep]) -> list[ResponseOutput]:
    replies = enumerate(request.replies)
    return [_output(reply, [it for it in steps if it.sequence == sequence]) for sequence, reply in replies]


def _output(reply: Reply, steps: Sequence[ResponseStep]) -> ResponseOutput:
    upsets = sorted((upset, step.step, why) for step in steps for upset, why in _suspicion(step))
    suspects = [Suspect(step, why) for _, step, why in upsets[:SUSPECTS]]
    logprobs = [token.logprob for token in reply.tokens[: len(steps)]]
    loop = find_loop([step.token for step in steps])
    if len(steps) < len(reply.tokens):  # A link's run was stopped.
        return ResponseOutput("".join(step.text for step in steps), logprobs, "cancelled", suspects, loop)
    return ResponseOutput(reply.text, logprobs, reply.finish_reason, suspects, loop)


def _suspicion(step: ResponseStep) -> Iterator[tuple[float, str]]:
    """How far behind the favourite the token was, as a ratio, and that in a sentence."""
    if step.best_rank > 1:
        best, p = step.listed[0], step.unlisted_at_most if step.p is None else step.p
        had = f"{quoted(step.token)} had {'at most ' if step.p is None else ''}{percent(p)}"
        yield p / best.p, f"{had}, while {quoted(best.text)} had {percent(best.p)}."
    elif step.p is not None and step.p < UNLIKELY and not step.listed:
        yield step.p, f"{quoted(step.token)} had only {percent(step.p)}."


def notices_of(request: ResponseRequest) -> list[str]:
    notices, tokens = [], [token for reply in request.replies for token in reply.tokens]
    if not any(token.top for token in tokens):
        notices.append("The response lists no rivals of its tokens. To see them, ask the server for top_logprobs too.")
    for reply in request.replies:
        if not reply.finish_reason:
            notices.append("The response does not say why its reply ended, so it may have been cut short.")
        if reply.tokens and reply.tokens[0].logprob is None and not reply.tokens[0].top:
            notices.append(
                "The first token has no odds, so the server may have echoed the prompt. A prompt's tokens were not "
                "drawn, and are no true suspects: ask again without echo."
            )
        if "".join(it.token if it.text is None else it.text for it in reply.tokens) != reply.text:
            notices.append(
                "The tokens are not exactly the reply's text. A server may also list a stop token, a stop string or "
                "reasoning, or leave some tokens out."
            )
    if any(it.place is not None and it.top[it.place][0] != it.token for it in tokens):
        notices.append("Where a character took several tokens, the server gave the odds of only the last of them.")
    return list(dict.fromkeys(notices))
