"""From marked replies to each decoder's accuracy, and its difference from each earlier decoder."""

from collections import Counter
from collections.abc import Mapping, Sequence

from playground.runs.kinds.accuracy import noise
from playground.runs.kinds.accuracy.records import Accuracy, Difference, MarkedReply
from playground.wording import count, quoted

Marks = Mapping[str, Mapping[int, bool]]
"""Whether each reply is right, by decoder and then by question."""


def finished_by_all(replies: Sequence[MarkedReply]) -> list[MarkedReply]:
    """Without the question during which the run was stopped. A decoder that has given no reply at all is left out."""
    decoders, answers = len({it.label for it in replies}), Counter(it.question for it in replies)
    return [it for it in replies if answers[it.question] == decoders]


def tally(replies: Sequence[MarkedReply]) -> list[Accuracy]:
    """Every decoder has answered the same questions."""
    labels = dict.fromkeys(it.label for it in replies)
    marks = {label: {it.question: it.right for it in replies if it.label == label} for label in labels}
    results: list[Accuracy] = []
    for label in labels:
        answered, right = len(marks[label]), sum(marks[label].values())
        endings = [text.finish_reason for it in replies if it.label == label for text in it.texts]
        low, high = noise.interval(right, answered)
        differences = [_difference(marks, label, earlier.label) for earlier in results]
        results.append(
            Accuracy(
                label, answered, right, right / answered, low, high, len(endings), endings.count("length"), differences
            )
        )
    return results


def _difference(marks: Marks, label: str, rival: str) -> Difference:
    pairs = [(mark, marks[rival][question]) for question, mark in marks[label].items()]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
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
