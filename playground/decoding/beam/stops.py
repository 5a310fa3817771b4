"""Stop strings in a beam search. Each beam's text is watched by the Sampler's own `Writer`."""

import copy
from collections.abc import Sequence

from cachetools import LRUCache

from playground.decoding.detokenize import ReasoningBlock, Writer, split_at
from playground.protocols import Ids, Tokenizer


class StopStrings:
    def __init__(
        self,
        strings: Sequence[str],
        tokenizer: Tokenizer,
        prompt: Ids,
        taken_back: Ids = (),
        block: ReasoningBlock | None = None,
    ) -> None:
        self._strings = strings
        self._shared = {id(tokenizer): tokenizer, id(strings): strings}  # what a writer's copy must not copy
        self._start = Writer(tokenizer, prompt, strings, block, taken_back)
        self._writers = LRUCache[tuple[int, ...], Writer](2048)

    def ends(self, new_ids: Ids) -> bool:
        """Whether the last token completes one. A beam costs one token's decoding, since its parent's is kept."""
        ids = tuple(new_ids)
        known = next((size for size in range(len(ids), 0, -1) if ids[:size] in self._writers), 0)
        writer = self._writers[ids[:known]] if known else self._start
        for size in range(known, len(ids)):
            writer = self._writers[ids[: size + 1]] = copy.deepcopy(writer, dict(self._shared))
            writer.push(ids[size])
        return writer.stopped

    def cut(self, text: str) -> tuple[str, str | None]:
        """The text before the first stop string, and which one that is."""
        before, found, _ = split_at(text, self._strings)
        return (text, None) if found is None else (before, found)
