"""What a short list of the likeliest tokens does and does not settle. The missing mass is never shared out."""

import math
from collections.abc import Iterable, Iterator, Sequence

from playground.decoding.explain.prevention import KNOBS, Standing, threshold
from playground.decoding.records.prevention import Prevention, Threshold
from playground.decoding.repetition import find_loop
from playground.decoding.stages.stage import SLACK
from playground.runs.kinds.response.records import Listed, ResponseOutput, ResponseStep, Suspect
from playground.runs.kinds.response.request import MOST_MASS, GivenToken, Reply, ResponseRequest
from playground.wording import count, percent, quoted

SUSPECTS = 5
UNLIKELY = 0.1
COUNTLESS = 2**31 - 1  # tokens
LARGEST_VOCABULARY = 2**19


def steps_of(request: ResponseRequest) -> Iterator[ResponseStep]:
    for sequence, reply in enumerate(request.replies):
        for step, token in enumerate(reply.tokens):
            trusted = GivenToken(token=token.token, text=token.text) if _contradiction(token) else token
            yield _step(sequence, step, trusted, request.temperature_at_cuts)


def _contradiction(given: GivenToken) -> str | None:
    """Why the numbers of a step cannot all be true, if they cannot."""
    listed = [(text, math.exp(logprob)) for text, logprob in given.top]
    p = None if given.logprob is None else math.exp(given.logprob)
    if p is not None and listed:
        rivals = [it for place, it in enumerate(listed) if place != given.place]
        # A less likely token may be spelt alike. So may a part of a character, whose bytes some servers leave out.
        twins = [other for text, other in rivals if text == given.token and (other > p or given.place is None)]
        if twins and given.token.strip("\ufffd"):
            return f"{quoted(given.token)} has both {percent(p)} and {percent(twins[0])}"
        if given.place is None and p > listed[-1][1] * MOST_MASS:
            return f"{quoted(given.token)} has {percent(p)}, but is missing from a list of less likely tokens"
        listed = [*rivals, (given.token, p)]
    total = math.fsum(p for _, p in listed)
    return f"they add up to {total:.0%}" if total > MOST_MASS else None


def _step(sequence: int, step: int, given: GivenToken, temperature: float | None) -> ResponseStep:
    listed = [Listed(text, math.exp(logprob)) for text, logprob in given.top]
    p = None if given.logprob is None else math.exp(given.logprob)
    rest = max(0.0, 1 - math.fsum(it.p for it in listed) - (p if p and given.place is None else 0))
    at_most = min([rest, *(it.p for it in listed[-1:])])
    rivals = [it.p for place, it in enumerate(listed) if place != given.place]
    best, worst = _standings(p, rivals, rest, at_most, temperature or 1.0)
    thresholds = [threshold(knob, best, worst) for knob in KNOBS]
    if temperature is None:  # Only top-k cuts at the same token whatever the temperature.
        thresholds[1:] = Threshold("top_p", 0.0, 1.0, None), Threshold("min_p", 1.0, 0.0, None)
    return ResponseStep(
        sequence=sequence,
        step=step,
        token=given.token,
        text=given.written,
        p=p,
        listed=listed,
        place=given.place,
        rest=rest,
        unlisted_at_most=at_most,
        best_rank=best.above + 1,
        worst_rank=worst.above + 1 if worst.above < COUNTLESS else None,
        thresholds=thresholds,
    )


def _standings(
    p: float | None, rivals: Sequence[float], rest: float, at_most: float, temperature: float
) -> tuple[Standing, Standing]:
    """The best case for the token, and the worst, in which all the unlisted mass is a hair ahead of it.

    A temperature gives each token the weight p^(1 / temperature). What the unlisted tokens then weigh depends on how
    they share their mass. The extremes are a few tokens of `at_most` each, and a whole vocabulary of equal ones.
    """
    most, least = (at_most, 0.0) if p is None else (p, p)
    top = max([most, *rivals, 1e-300])
    highest = max(top, at_most)

    def weight(probs: Iterable[float]) -> float:
        return math.fsum((it / highest) ** (1 / temperature) for it in probs)

    spread = rest + (SLACK if temperature > 1 else 0)  # Rounding can hide a tail that a high temperature brings out.
    few, many = rest / max(at_most, 1e-300) * weight([at_most]), weight([min(spread / LARGEST_VOCABULARY, highest)])
    lightest, heaviest = sorted([few, many * LARGEST_VOCABULARY])
    known = weight([*rivals, least])
    whole = max(known + heaviest, 1e-300)
    above = [it for it in rivals if it > most]
    best = Standing(len(above), weight(above) / whole, (most / top) ** (1 / temperature), weight([most]) / whole)
    if at_most <= least:
        return best, best._replace(mass_above=weight(above) / max(known + lightest, 1e-300))
    above = [it for it in rivals if it > least]
    hidden = min(COUNTLESS, math.ceil(rest / least) - 1) if least > 1e-300 else COUNTLESS
    return best, Standing(len(above) + hidden, (weight(above) + heaviest) / whole, weight([least]), least)


def preventions(request: ResponseRequest, steps: Sequence[ResponseStep], step: int) -> Iterator[Prevention]:
    """The cuts that surely remove one token of a reply, with the other tokens that they surely remove."""
    for place, own in enumerate(steps[step].thresholds):
        if own.setting is not None and (own.knob == "top_k" or request.temperature_at_cuts):
            also = [it.step for it in steps if it.step != step and _removes(it.thresholds[place], own.setting)]
            yield Prevention(own.knob, step, own.setting, also)


def _removes(it: Threshold, setting: float) -> bool:
    return setting > it.surely if it.knob == "min_p" else setting <= it.surely


def outputs_of(request: ResponseRequest, steps: Sequence[ResponseStep]) -> list[ResponseOutput]:
    replies = enumerate(request.replies)
    return [_output(reply, [it for it in steps if it.sequence == sequence]) for sequence, reply in replies]


def _output(reply: Reply, steps: Sequence[ResponseStep]) -> ResponseOutput:
    upsets = sorted((upset, step.step, why) for step in steps for upset, why in _suspicion(step))
    suspects = [Suspect(step, why) for _, step, why in upsets[:SUSPECTS] if not reply.echoes]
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
        if faults := [(step, why) for step, token in enumerate(reply.tokens, 1) if (why := _contradiction(token))]:
            notices.append(
                f"The response's numbers contradict each other at {count(len(faults), 'token')}, so those are shown "
                f"as unknown, and are no suspects. At token {faults[0][0]}, {faults[0][1]}."
            )
        if not reply.finish_reason:
            notices.append("The response does not say why its reply ended, so it may have been cut short.")
        if reply.echoes:
            notices.append(
                "The first token has no probability, so the server may have echoed the prompt. A prompt's tokens "
                "were not drawn, and nothing says where they end, so no suspect is named: ask again without echo."
            )
        if "".join(it.written for it in reply.tokens) != reply.text:
            notices.append(
                "The tokens are not exactly the reply's text. A server may also list a stop token, a stop string or "
                "reasoning, or leave some tokens out."
            )
    if any(it.place is not None and it.top[it.place][0] != it.token for it in tokens):
        notices.append("Where a character took several tokens, the server gave the probability of only the last.")
    return list(dict.fromkeys(notices))
