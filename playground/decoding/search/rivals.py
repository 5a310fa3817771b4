"""Where greedy decoding and a beam search land in the same tree. A call is one row of log-probabilities."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from playground.decoding.beam.search import search
from playground.decoding.search.tree import Path, Prefix, TextTree


class Landing(NamedTuple):
    text: Prefix | None  # None if the constraint left it no way to go on
    calls: int

    @classmethod
    def of_greedy(cls, text: Prefix | None) -> "Landing":
        return cls(text, len(text.ids) if text else 0)


def greedily(tree: TextTree, starts: Sequence[Prefix]) -> list[Prefix | None]:
    """Each prefix, with the likeliest token added until the text ends."""
    texts = dict(enumerate(starts))
    while live := [place for place, text in texts.items() if not tree.ends(text.ids)]:
        for place, row in zip(live, tree.rows([texts[place].ids for place in live]), strict=True):
            texts[place] = texts[place].plus(int(row.argmax()), row.max())
            if row.max() == -math.inf:
                del texts[place]
    return [texts.get(place) for place in range(len(starts))]


def greedy(tree: TextTree) -> Landing:
    return Landing.of_greedy(*greedily(tree, [Prefix()]))


def beam(tree: TextTree, width: int) -> Landing:
    """With no length penalty, it too seeks the likeliest text. It ends when no live beam can beat its best."""
    rules = replace(tree.rules, width=width, length_penalty=0, early_stopping=False)
    live: dict[Path, Prefix] = {(): Prefix()}
    best, calls = None, 0
    for step in search(tree, tree.prompt, rules):
        calls += len(step.parents)
        rows = step.logprobs.final
        live = {it.ids: live[it.ids[:-1]].plus(it.ids[-1], float(rows[it.parent, it.ids[-1]])) for it in step.ranked}
        if step.finished and (best is None or step.finished[0].total > best.logprob):
            best = live[step.finished[0].ids]
        if best and all(it.total <= best.logprob for it in step.kept):
            break
    return Landing(best, calls)
