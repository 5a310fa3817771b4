"""The tree of all the texts that the sampler can write. A node is a prefix, and an edge is a token."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from numpy.typing import NDArray
from torch import Tensor

from playground.decoding.beam.scoring import BeamRules
from playground.decoding.sampler import run_stages
from playground.decoding.stages.stage import History, Stage
from playground.protocols import Ids, LanguageModel

Path = tuple[int, ...]
"""The new tokens, without the prompt."""
Logprobs = NDArray[np.float64]

BATCH = 16
LEADERS = 8


class Prefix(NamedTuple):
    ids: Path = ()
    logprobs: tuple[float, ...] = ()  # of each token, after the knobs
    logprob: float = 0.0  # their sum

    def plus(self, token: int, logprob: float) -> "Prefix":
        return Prefix((*self.ids, int(token)), (*self.logprobs, float(logprob)), self.logprob + float(logprob))


class Fork(NamedTuple):
    """A prefix, and what may follow it."""

    prefix: Prefix
    logprobs: Logprobs  # [vocab]
    leaders: list[int]  # the likeliest few tokens, and the stop tokens
    ends: NDArray[np.bool_]  # [vocab]: the tokens that are already known to end the text


class TextTree:
    """`rules` say where a text ends. `check` is called now and then, and may raise to stop the run."""

    def __init__(
        self,
        model: LanguageModel,
        prompt: Ids,
        stages: Sequence[Stage],
        rules: BeamRules,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self.prompt, self.rules, self.check = prompt, rules, check
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self.watchers: list[Callable[[Path, Logprobs], None]] = []
        """Each is shown every row of log-probabilities."""
        self.dead_ends = set[Path]()
        self.skipped: dict[str, set[Path]] = {}
        """By a stage's label: the prefixes at which it left no token, and was skipped."""
        self._model, self._stages = model, stages
        self._logits = LRUCache[Path, Tensor](3 * BATCH)
        self._followed = {Path(): Prefix()}

    def ends(self, ids: Path) -> bool:
        self.check()
        return len(ids) >= self.rules.max_new_tokens or (bool(ids) and self.rules.ends(ids))

    def has_read(self, ids: Path) -> bool:
        return ids in self._logits

    def read_ahead(self, prefixes: Iterable[Path]) -> None:
        """One pass over several prefixes costs little more than a pass over one. This changes no result."""
        if missing := [ids for ids in prefixes if self._logits.get(ids) is None]:
            rows = self._model.logits([[*self.prompt, *ids] for ids in missing]).cpu()
            self._logits.update((ids, row.clone()) for ids, row in zip(missing, rows, strict=True))

    @torch.inference_mode()
    def logprobs(self, ids: Path) -> Logprobs:  # [vocab]
        """Of the next token, after the sampler's stages."""
        self.read_ahead([ids])
        logits, history = self._logits[ids], History([*self.prompt, *ids], len(self.prompt))
        if ids and (constraint := self.rules.constraint) and not logits[constraint.after(ids).allowed].isfinite().any():
            self.dead_ends.add(ids)
            return np.full(self.vocab_size, -math.inf)
        chain = run_stages(self._stages, logits[None], [history])
        for stage, after in zip(self._stages, chain[1:], strict=True):
            if after.skipped is not None:
                self.skipped.setdefault(stage.label, set()).add(ids)
        row = chain[-1].whole()[0].double().log_softmax(-1).numpy()
        for watch in self.watchers:
            watch(ids, row)
        return row

    def expand(self, prefix: Prefix) -> Fork:
        """Whether a token completes a stop string or a constraint takes time to find out, so only leaders are tried."""
        row = self.logprobs(prefix.ids)
        stops = [token for token in sorted(self.rules.stop_ids) if row[token] > -math.inf]
        leaders = list(dict.fromkeys([*likeliest(row, LEADERS).tolist(), *stops]))
        ends = np.full(len(row), len(prefix.ids) + 1 >= self.rules.max_new_tokens)
        ends[leaders] = [self.ends((*prefix.ids, token)) for token in leaders]
        return Fork(prefix, row, leaders, ends)

    def follow(self, ids: Path) -> Prefix:
        """A given text with its probability, as far as the point where it ends."""
        prefix = self._followed[next(ids[:size] for size in range(len(ids), -1, -1) if ids[:size] in self._followed)]
        while len(prefix.ids) < len(ids) and not self.ends(prefix.ids):
            token = ids[len(prefix.ids)]
            prefix = prefix.plus(token, self.logprobs(prefix.ids)[token])
            self._followed[prefix.ids] = prefix
        return prefix

    def rows(self, prefixes: Sequence[Path]) -> list[Logprobs]:
        rows: list[Logprobs] = []
        for start in range(0, len(prefixes), BATCH):
            self.read_ahead(batch := prefixes[start : start + BATCH])
            rows += map(self.logprobs, batch)
        return rows

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        """With this, the tree is a `LanguageModel` whose knobs are built in, for a beam search to run on."""
        return torch.from_numpy(np.stack(self.rows([tuple(ids[len(self.prompt) :]) for ids in sequences])))


def likeliest(logprobs: Logprobs, count: int, floor: float = -math.inf) -> NDArray[np.intp]:
    """The best `count` tokens above `floor`, best first. Of a tie, the lowest id comes first."""
    tokens = np.flatnonzero(logprobs > floor)
    if len(tokens) > count:
        values = logprobs[tokens]
        tokens = tokens[values >= np.partition(values, -count)[-count]]
    return tokens[np.argsort(-logprobs[tokens], kind="stable")[:count]]
