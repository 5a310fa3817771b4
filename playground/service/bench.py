"""A model made ready for one run: its tokenizer, its stop tokens, and a count of the passes that the run makes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from playground.engines.catalogue import Kind
from playground.engines.registry import registry
from playground.engines.table import TableModel
from playground.errors import Cancelled, PlaygroundError
from playground.protocols import Tokenizer
from playground.records.base import ModelInfo, Token
from playground.requests.fields import WithModel
from playground.requests.kinds import Denoising
from playground.sampling.kernels import backend_name
from playground.sampling.sampler import NOT_NUMBERS
from playground.service.caller import Caller
from playground.service.rows import RowMissing


class Metered:
    """Stands in for a causal or a masked model. The run is admitted at its first pass, which may never come."""

    def __init__(self, bare: Any, admit: Callable[[int], AbstractContextManager[Any]], caller: Caller) -> None:
        self.vocab_size: int = bare.vocab_size
        self.context_length: int = bare.context_length
        self.tokens = 0
        """How many the run expects to keep in the model's cache."""
        self.on_host = True
        """Whether to bring the logits to the CPU, as a step's one copy, and check there that none overflowed."""
        self.passes = self.sequences = 0
        self._admit, self._caller = admit, caller
        self._model: Any = None
        self.seat = ExitStack()

    def logits(self, ids: Sequence[Any], *last: Any) -> Tensor:
        if self._caller.cancelled.is_set():
            raise Cancelled
        if self._caller.cached_only:
            raise RowMissing
        if self._model is None:
            self._model = self.seat.enter_context(self._admit(self.tokens))
        logits = self._model.logits(ids, *last)
        if self.on_host:
            logits = logits.cpu()
            if not logits.amax(-1).isfinite().all():  # one NaN in a row makes its maximum NaN
                raise PlaygroundError(NOT_NUMBERS)
        self.passes += 1
        self.sequences += 1 if isinstance(ids[0], int) else len(ids)
        return logits


@dataclass
class Bench:
    name: str | None
    """The `model` of a request that repeats the run. A toy table has none."""
    info: ModelInfo
    model: Metered
    tokenizer: Tokenizer
    stop_ids: frozenset[int]
    reasoning: tuple[str, str] | None = None
    notices: list[str] = field(default_factory=list)

    def tokens(self, ids: Iterable[int]) -> list[Token]:
        return [Token(token, self.tokenizer.label(token)) for token in ids]


def check_ids(vocab_size: int, **fields: Iterable[int]) -> None:
    for name, ids in fields.items():
        if (highest := max(ids, default=0)) >= vocab_size:
            raise PlaygroundError(f"{name} names token {highest}, but ids end at {vocab_size - 1}: use a lower one.")


def kind_of(request: WithModel) -> Kind:
    return "masked" if isinstance(request, Denoising) else "causal"


@contextmanager
def bench_for(request: WithModel, caller: Caller) -> Iterator[Bench]:
    if (table := getattr(request, "table", None)) is not None:
        toy = TableModel(table)
        info = ModelInfo("toy table", None, "table", "fp32", "cpu", backend_name(torch.device("cpu")), toy.vocab_size)
        free = replace(caller, cached_only=False)  # reading the table costs no more than reading the cache
        yield Bench(None, info, Metered(toy, lambda _: nullcontext(toy), free), toy, frozenset({toy.end_id}))
        return
    models = registry()
    kind = kind_of(request)
    if caller.cached_only and models.would_load(request.model or models.default(kind), request.precision):
        raise RowMissing
    with models.use(request.model, kind, request.precision, trusted=caller.trusted, progress=caller.progress) as it:
        kernels = backend_name(torch.device(it.device))
        info = ModelInfo(it.id, it.revision, it.engine, it.precision, it.device, kernels, it.vocab_size)
        model = Metered(it, lambda tokens: it.admit(tokens, caller.cancelled, caller.progress), caller)
        with model.seat:
            yield Bench(it.name, info, model, it.tokenizer, it.stop_ids, it.entry.reasoning, list(it.notices))
