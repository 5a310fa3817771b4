"""What the continuations come to: the points of the chart, where each rival leads, and the verdict in words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from playground.decoding.choose.records import AnswerPart
from playground.decoding.records.base import Token
from playground.runs.figures.look import shortened
from playground.runs.kinds.accuracy.noise import interval
from playground.runs.kinds.decided import moves
from playground.runs.kinds.decided.records import AnswerShare, Continuation, Finding, Point, StudiedReply, TokenPath
from playground.runs.kinds.decided.search import Search
from playground.wording import count, percent, quoted

MOST_ANSWERS = 4

NO_RIVALS = (
    "No token decided it. The knobs left only one token at every step, as in a greedy run, so the sampler always "
    "writes these tokens. To give them rivals, raise the temperature and loosen any cuts, and write the reply again."
)
STOPPED = "The run was stopped before its end, so no token is named."
NOISE = (
    "No single token moved the answer by more than noise. "
    "It may have moved a little at a time, or more continuations may find the token."
)


def points(continuations: Sequence[Continuation], reply: StudiedReply) -> list[Point]:
    places = moves.by_place(continuations, len(reply.tokens))
    # Shares are added up, and not votes, or the places that got a closer look would choose the answers.
    weights: dict[str | None, float] = {reply.answer: len(places)} if reply.answer else {}
    for there in places.values():
        for it in there:
            weights[it.answer] = weights.get(it.answer, 0) + 1 / len(there)
    answers = sorted(weights, key=lambda answer: -weights[answer])[:MOST_ANSWERS]
    return [Point(place, len(there), _shares(there, answers)) for place, there in places.items()]


def paths(search: Search, step: int, label: Callable[[int], str]) -> list[TokenPath]:
    left = [it for it in search.seen if it.follows == step]
    rivals = search.rivals(step)
    groups: list[tuple[int | None, list[Continuation]]] = [
        (search.reply[step], moves.through(search.seen, step + 1)),
        *((token, [it for it in left if it.rival == token]) for token in rivals),
        (None, [it for it in left if it.rival not in rivals]),
    ]
    return [_path(None if token is None else Token(token, label(token)), group) for token, group in groups if group]


def _path(token: Token | None, group: Sequence[Continuation]) -> TokenPath:
    answers = [answer for answer, _ in Counter(it.answer for it in group).most_common(MOST_ANSWERS)]
    example = next(it.text for it in group if it.answer == answers[0])
    return TokenPath(token, len(group), _shares(group, answers), example)


def _shares(group: Sequence[Continuation], answers: Iterable[str | None]) -> list[AnswerShare]:
    votes = {answer: moves.votes(group, answer) for answer in answers}
    return [AnswerShare(answer, many, *interval(many, len(group))) for answer, many in votes.items()]


def verdict(search: Search, reply: StudiedReply) -> tuple[Finding, str]:
    if confirmed := search.confirmed():
        first, *others = (_in_words(rise, search, reply) for rise in confirmed)
        also = "".join(f" So is this one: at {it}." for it in others)
        return "moved", f"At {first}. A test on fresh continuations says that this move is more than noise.{also}"
    answers, all_of_them = {it.answer for it in search.seen}, count(len(search.seen), "continuation")
    if len(answers) > 1:
        return (
            "noise",
            NOISE if reply.finished else f"{NOISE} The reply is not finished, so it may also be yet to come.",
        )
    if (answer := answers.pop()) is None:
        return "no_answer", f"None of the {all_of_them} came to an answer. Read the answer in another way."
    return "steady", f"All {all_of_them} gave {_named(answer)}, wherever they began. No token was seen to move it."


def _in_words(rise: moves.Rise, search: Search, reply: StudiedReply) -> str:
    sides = moves.through(search.seen, rise.start), moves.through(search.seen, rise.end)
    before, after = (percent(moves.votes(side, rise.answer) / len(side)) for side in sides)
    stops = reply.stops and rise.end == len(reply.tokens)
    token = "the stop token" if stops else quoted(reply.tokens[rise.start].text)
    return f"token {rise.end}, {token}, the share of the answer {_named(rise.answer)} rose from {before} to {after}"


def _named(answer: str) -> str:
    return quoted(shortened(answer, 40))


def why_no_answer(part: AnswerPart, cut_off: bool) -> str:
    if cut_off:
        return (
            "The length limit cut this reply off before it came to its answer. "
            "Raise the limit or add a stop string, and write it again. Or read the answer in another way."
        )
    if part == "last_number":
        return "This reply has no number written in digits. Read the answer in another way, such as its first line."
    return "This reply has no words in it, so it gives no answer."
