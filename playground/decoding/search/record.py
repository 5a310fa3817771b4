"""Writes down a search's calls and texts."""

import math

from playground.decoding.detokenize import ReasoningBlock, Writer
from playground.decoding.records.base import FinishReason
from playground.decoding.search.records import Edge, SearchStep, WholeText
from playground.decoding.search.tree import Fork, Path, Prefix, TextTree
from playground.protocols import Tokenizer


class Recorder:
    def __init__(self, tree: TextTree, tokenizer: Tokenizer, stop: list[str], reasoning: ReasoningBlock | None) -> None:
        self._tree, self._tokenizer, self._stop, self._reasoning = tree, tokenizer, stop, reasoning
        self._steps: dict[Path, int] = {}  # the first that asked about each prefix
        self._count = 0

    def step(self, prefix: Prefix, fork: Fork | None) -> SearchStep:
        ids = prefix.ids
        known = next((size for size in range(len(ids), -1, -1) if ids[:size] in self._steps), 0)
        tokens = self._edges(prefix, known, ends=fork is None)
        step = SearchStep(self._count, self._steps.get(ids[:known]), tokens, math.exp(prefix.logprob), [])
        if fork:
            step.following = [self._edge(it, fork.logprobs[it], bool(fork.ends[it])) for it in fork.leaders]
        step.last, step.past_the_end = len(ids) + 1 == self._tree.rules.max_new_tokens and bool(fork), fork is None
        self._steps.setdefault(ids, self._count)
        self._count += 1
        return step

    def text(self, prefix: Prefix) -> WholeText:
        """As the sampler would write it."""
        ids, rules, constraint = prefix.ids, self._tree.rules, self._tree.rules.constraint
        taken_back = constraint.taken_back if constraint else ()
        writer = Writer(self._tokenizer, self._tree.prompt, self._stop, self._reasoning, taken_back)
        pieces = [
            writer.push(None if token in rules.stop_ids else token, last=place == len(ids))
            for place, token in enumerate(ids, 1)
        ]
        text = "".join(piece.text for piece in pieces)
        finish: FinishReason = "stop" if ids and rules.ends(ids) else "length"
        whole = finish == "stop" or len(ids) == rules.max_new_tokens
        valid, why = (
            constraint.judge.verdict(text, finish == "stop") if constraint and constraint.judge else (None, None)
        )
        return WholeText(
            text=text,
            token_ids=list(ids),
            tokens=self._edges(prefix, 0, whole),
            probability=math.exp(prefix.logprob),
            logprob=prefix.logprob if prefix.logprob > -math.inf else None,
            finish_reason=finish,
            whole=whole,
            reasoning="".join(piece.reasoning for piece in pieces),
            valid=valid,
            why_invalid=why,
        )

    def _edges(self, prefix: Prefix, start: int, ends: bool) -> list[Edge]:
        places = range(start, len(prefix.ids))
        return [self._edge(prefix.ids[at], prefix.logprobs[at], ends and at == places[-1]) for at in places]

    def _edge(self, token: int, logprob: float, ends: bool) -> Edge:
        return Edge(token, self._tokenizer.label(token), math.exp(logprob), ends)
