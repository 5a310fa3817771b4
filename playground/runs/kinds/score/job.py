"""The `score` kind."""

import heapq
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from playground.decoding.context import shared_length
from playground.decoding.score.candidates import ROWS_A_CALL, Question, score
from playground.decoding.score.records import ScoreOutput
from playground.decoding.spacing import spaced_after
from playground.decoding.stages.temperature import zero_if_greedy
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.runs.kinds.score.request import ScoreRequest
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models, unknown_notices
from playground.runs.service.prompts import Context, joined, prompt_of
from playground.wording import count

BLOCK_TOKENS = 100_000
"""A block of contexts ends early once its texts hold this many tokens, so that any `block_size` fits in memory."""
CANDIDATES_AT_ONCE = 4  # are tokenised between two looks at Stop

T = TypeVar("T")


class ScoreJob(Job[ScoreOutput]):
    def __init__(self, request: ScoreRequest, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        self.request, self.loaded, self.caller = request, loaded, caller
        self.cropped = 0
        contexts: Sequence[Context] = request.contexts
        sizes = [len(prompt_of(loaded, context).ids) for context in self._until_stopped(contexts)]
        self.prompt_tokens = sum(sizes)
        # A block's contexts stay in the cache. A candidate is needed only while it is being read.
        longest = max(len(loaded.tokenizer.encode(candidate)) for candidate in request.candidates)
        loaded.model.expected_tokens = sum(heapq.nlargest(request.block_size, sizes)) + longest + ROWS_A_CALL

    def steps(self) -> Iterator[ScoreOutput]:
        request, done = self.request, 0
        temperature, on_tokens = zero_if_greedy(request.temperature), request.temperature_on == "token"
        self._report(done)
        for block in self._blocks():
            report = partial(self._report, done, len(block))
            yield from score(self.loaded.model, block, request.candidates, temperature, on_tokens, report)
            done += len(block)
            self._report(done)

    def outputs(self, steps: Sequence[ScoreOutput]) -> Sequence[ScoreOutput]:
        return list(steps)

    def notices(self, steps: Sequence[ScoreOutput]) -> list[str]:
        unknown = unknown_notices(self.loaded.tokenizer, "your texts", self.request.candidates)
        if not self.cropped:
            return unknown
        contexts, limit = count(self.cropped, "context"), self.loaded.model.context_length
        return [f"{contexts} outgrew the model's {limit:,} tokens, and lost the oldest text.", *unknown]

    def _report(self, done: int, block_size: int = 0, share_of_block: float = 0) -> None:
        total = len(self.request.contexts)
        self.caller.progress(f"Scored {done:,} of {total:,}", (done + share_of_block * block_size) / total)

    def _blocks(self) -> Iterator[list[Question]]:
        block, tokens = [], 0
        for context in self.request.contexts:
            block.append(self._question(context))
            tokens += sum(map(len, block[-1].texts))
            if len(block) == self.request.block_size or tokens >= BLOCK_TOKENS:
                yield block
                block, tokens = [], 0
        if block:
            yield block

    def _question(self, context: Context) -> Question:
        loaded, limit = self.loaded, self.loaded.model.context_length
        texts, [bare] = self._joined(context), joined(loaded, context, [""])
        if max(map(len, texts)) <= limit:
            lists = [list(ids) for ids in texts]
            if size := shared_length(bare, *texts):
                return Question(lists, size)
            opening = loaded.tokenizer.encode_prompt("")  # the context is empty, or merges with a candidate
            return Question(lists, shared_length(opening, *texts), opening)
        self.cropped += 1
        if not isinstance(context, str):
            room = limit - (max(map(len, texts)) - len(bare))
            texts, [bare] = self._joined(context, room), joined(loaded, context, [""], room=room)
        head, excess = prompt_of(loaded, context).head, max(0, max(map(len, texts)) - limit)
        if excess and head + excess >= shared_length(*texts):
            raise PlaygroundError(f"candidates: the longest does not fit the model's {limit:,} tokens. Shorten it.")
        size = max(shared_length(bare, *texts) - excess, head, 1)
        return Question([[*ids[:head], *ids[head + excess :]] for ids in texts], size)

    def _joined(self, context: Context, room: int | None = None) -> Sequence[Ids]:
        """As arrays, a ninth the size of lists: before it is cropped, a text may hold 300,000 ids."""
        candidates, texts = self.request.candidates, list[Ids]()
        if self.request.add_spaces and isinstance(context, str):
            candidates = [spaced_after(self.loaded.continued(context), candidate) for candidate in candidates]
        for start in self._until_stopped(range(0, len(candidates), CANDIDATES_AT_ONCE)):
            some = joined(self.loaded, context, candidates[start : start + CANDIDATES_AT_ONCE], room=room)
            texts += [array("i", ids) for ids in some]
        if len({ids[0] for ids in texts}) > 1:  # so the context is next to nothing, and all need a start token
            texts = list(joined(self.loaded, context, candidates, room=room))
        # An encoder-decoder's text is a whole output, and so is an empty text. Each pays for ending where it does.
        [bare] = joined(self.loaded, context, [""], room=room)
        whole = [bool(self.loaded.source) or list(ids) == bare for ids in texts]
        stop = self._stop_token(context) if any(whole) else []
        return [[*ids, *stop] if ends else ids for ids, ends in zip(texts, whole, strict=True)]

    def _stop_token(self, context: Context) -> list[int]:
        """Of several, the likeliest straight after the context."""
        stops = sorted(self.loaded.stop_ids)
        if len(stops) < 2:
            return stops
        [logits] = self.loaded.model.logits([prompt_of(self.loaded, context).ids])
        return [stops[int(logits[stops].argmax())]]

    def _until_stopped(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.caller.raise_if_cancelled()
            yield item
