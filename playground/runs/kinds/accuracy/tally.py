"""From marked replies to each decoder's accuracy, and its difference from each earlier decoder."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from playground.runs.kinds.accuracy import noise
from playground.runs.kinds.accuracy.records import Accuracy, Difference, MarkedReply
from playground.wording import count, quoted

Marks = Mapping[str, Counter[Hashable]]
"""How many replies are right, by decoder and then by question. A question that is listed twice has two replies."""


def finished_by_all(replies: Sequence[MarkedReply]) -> list[MarkedReply]:
    """Without the question during which the run was stopped. A decoder that has given no reply at all is left out."""
    decoders, answers = len({it.label for it in replies}), Counter(it.question for it in replies)
    return [it for it in replies if answers[it.question] == decoders]


def tally(replies: Sequence[MarkedReply], questions: Sequence[Hashable]) -> list[Accuracy]:
    """Every decoder has answered the same questions. Equal ones are one piece of evidence, however often they come."""
    labels = dict.fromkeys(it.label for it in replies)
    own = {label: [it for it in replies if it.label == label] for label in labels}
    marks = {label: Counter(questions[it.question] for it in own[label] if it.right) for label in labels}
    results: list[Accuracy] = []
    for label in labels:
        answered, right = len(own[label]), marks[label].total()
        endings = [text.finish_reason for it in own[label] for text in it.texts]
        repeats = noise.overcount(Counter(questions[it.question] for it in own[label]).values())
        low, high = noise.interval(right / repeats, answered / repeats)
        differences = [_difference(marks, label, earlier.label) for earlier in results]
        results.append(
            Accuracy(
                label, answered, right, right / answered, low, high, len(endings), endings.count("length"), differences
            )
        )
    return results


def _difference(marks: Marks, label: str, rival: str) -> Difference:
    wins, losses = len(marks[label] - marks[rival]), len(marks[rival] - marks[label])
    p, threshold = noise.p_value(wins, losses), noise.threshold(len(marks))
    if wins == losses == 0:
        verdict = f"{quoted(rival)} and {quoted(label)} got the same mark on every question."
    else:
        ahead, behind = (label, rival) if wins > losses else (rival, label)
        verdict = (
            f"{quoted(ahead)} won {count(max(wins, losses), 'question')} against {quoted(behind)}, "
            f"and lost {min(wins, losses):,}."
        )
    return Difference(rival, wins, losses, p, threshold, p < threshold, verdict)
