"""The models of one run, each with its tokenizer, its stop tokens, and a count of the passes that the run makes."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import Any, Literal, NoReturn

import torch
from torch import Tensor

from playground.decoding.records.base import ModelInfo, Token
from playground.engines.devices import for_sampling
from playground.engines.loading.registry import Loaded, registry
from playground.engines.running.perfect import TypedTexts
from playground.engines.running.table import TableModel
from playground.engines.running.toy import taking_turns
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.kernels import backend_name
from playground.protocols import Tokenizer
from playground.runs.requests.fields import Request, Seeded
from playground.runs.requests.needs import ModelRole, TrueTexts
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.wording import count, quoted


class CountingModel:
    """Counts the passes of a causal or a masked model. It reserves room in the cache only when it makes its first."""

    def __init__(self, bare: Any, admit: Callable[[int], AbstractContextManager[Any]], caller: Caller) -> None:
        self.vocab_size: int = bare.vocab_size
        self.context_length: int = bare.context_length
        self.expected_tokens = 0
        """How many tokens the run expects to keep in the model's cache."""
        self.checks_numbers = True
        """Whether to check that no logit overflowed. That waits for the GPU, so a job whose sampler checks says no."""
        self.device: str | None = None
        """Where its logits must go, if not where the model is."""
        self.passes = self.sequences = 0
        self.visitor = caller.visitor
        self._admit, self._caller = admit, caller
        self._model: Any = None
        self.reservation = ExitStack()

    def logits(self, ids: Sequence[Any], *last: Any) -> Tensor:
        self._caller.raise_if_cancelled()
        if self._caller.cached_only:
            raise RowMissing
        if self._model is None:
            self._model = self.reservation.enter_context(self._admit(self.expected_tokens))
        logits = self._model.logits(ids, *last)
        if self.checks_numbers and not logits.amax(-1).isfinite().all():  # one NaN in a row makes its maximum NaN
            raise PlaygroundError(NOT_NUMBERS)
        self.passes += 1
        self.sequences += 1 if isinstance(ids[0], int) else len(ids)
        return logits.to(self.device) if self.device else logits


@dataclass
class LoadedModel:
    name: str | None
    """The `model` of a request that repeats the run. A toy table has none."""
    info: ModelInfo
    model: CountingModel
    tokenizer: Tokenizer
    stop_ids: frozenset[int]
    reasoning: tuple[str, str] | None = None
    notices: list[str] = field(default_factory=list)
    source: tuple[int, ...] = ()
    """What an encoder-decoder model has been given to read. Its `model` and `tokenizer` are the decoder's."""
    version: int = 0
    """It changes when the model's folder or model file does, so that older rows of logits are not used."""
    stop_strings: tuple[str, ...] = ()
    """The texts that end a masked model's reply."""
    layout: Literal["window", "canvas"] = "window"
    """How `continue` lays out its masks when a request does not say."""
    texts: Mapping[str, float] = field(default_factory=dict)
    """The true texts and their weights, if they are known: a perfect denoiser's, or the lines that a model learnt."""

    def continued(self, prompt: str) -> str:
        """The text that the output goes on from. After a source, the output starts afresh."""
        return "" if self.source else prompt

    def tokens(self, ids: Iterable[int]) -> list[Token]:
        return [Token(token, self.tokenizer.label(token)) for token in ids]


def check_ids(vocab_size: int, **fields: Iterable[int]) -> None:
    for name, ids in fields.items():
        if (highest := max(ids, default=0)) >= vocab_size:
            raise PlaygroundError(f"{name} names token {highest}, but ids end at {vocab_size - 1}: use a lower one.")


Models = Mapping[str, LoadedModel]
"""A job's models by role, as `Request.models` names them."""


@contextmanager
def load_models(request: Request, caller: Caller) -> Iterator[Models]:
    """Every model of the request. None of them is unloaded before the block ends."""
    models: dict[str, LoadedModel] = {}
    with ExitStack() as stack:
        for field_name, role in request.models().items():
            try:
                models[field_name] = stack.enter_context(_load(role, request, caller))
                if role.shares_vocabulary:
                    main, other = models["model"], models[field_name]
                    _check_vocabulary(main, other, role.same_padding)
                    if main.info.device != other.info.device:  # On ZeroGPU, a small model stays on the CPU.
                        other.model.device = "cuda" if main.info.device == "cuda" else "cpu"
            except PlaygroundError as error:
                if field_name == "model":
                    raise
                raise PlaygroundError(f"{field_name}: {error}") from None
        yield models


def _load(role: ModelRole, request: Request, caller: Caller) -> AbstractContextManager[LoadedModel]:
    if role.table is not None:
        return _toy(role.table, caller)
    return _named(role, request, caller) if role.weights else nullcontext(_without_weights(role, caller))


def _without_weights(role: ModelRole, caller: Caller) -> LoadedModel:
    def admit(tokens: int) -> NoReturn:
        raise TypeError("This request asked for the model without its weights, so its job cannot run the model.")

    it = registry().vocabulary(role.name, role.kind, trusted=caller.trusted, progress=caller.progress)
    info = ModelInfo(it.entry.id, it.revision, "tokenizer", "none", "cpu", "torch", it.size)
    model = CountingModel(SimpleNamespace(vocab_size=it.size, context_length=0), admit, caller)
    return LoadedModel(it.entry.name, info, model, it.tokenizer, frozenset())


@contextmanager
def _toy(table: str | TrueTexts, caller: Caller) -> Iterator[LoadedModel]:
    toy = TableModel(table) if isinstance(table, str) else TypedTexts(*table)
    name, precision = ("toy table", "fp32") if isinstance(table, str) else ("perfect denoiser", "fp64")
    info = ModelInfo(name, None, "table", precision, "cpu", backend_name(torch.device("cpu")), toy.vocab_size)
    free = replace(caller, cached_only=False)  # reading the table costs no more than reading the cache
    # A moved knob asks for one row, and should not wait for other visitors' toy runs.
    model = CountingModel(
        toy, lambda _: nullcontext(toy) if caller.cached_only else taking_turns(toy, caller.cancelled), free
    )
    with model.reservation:
        stop_ids = frozenset(() if toy.end_id is None else [toy.end_id])
        yield LoadedModel(None, info, model, toy, stop_ids, texts={} if isinstance(table, str) else table.weights)


@contextmanager
def _named(role: ModelRole, request: Request, caller: Caller) -> Iterator[LoadedModel]:
    models = registry()
    if caller.cached_only and models.would_load(role.name or models.default(role.kind), role.precision):
        raise RowMissing
    with models.use(role.name, role.kind, role.precision, trusted=caller.trusted, progress=caller.progress) as it:
        # A request without dice, such as a beam search, calls no sampling kernel.
        kernels = backend_name(for_sampling(it.device)) if isinstance(request, Seeded) else "torch"
        info = ModelInfo(it.id, it.revision, it.engine, it.precision, it.device, kernels, it.vocab_size)
        source, notices = _source(it, request)
        admit = partial(it.admit_with_source, source) if source else it.admit
        model = CountingModel(
            it, lambda tokens: admit(tokens, caller.cancelled, caller.progress, caller.visitor), caller
        )
        with model.reservation:
            yield LoadedModel(
                it.name,
                info,
                model,
                it.tokenizer,
                it.stop_ids,
                reasoning=it.entry.reasoning,
                notices=[*it.notices, *notices],
                source=source,
                version=hash(it.entry),
                stop_strings=it.entry.stop_strings,
                layout=it.entry.layout,
                texts=it.entry.texts,
            )


def _source(loaded: Loaded, request: Request) -> tuple[tuple[int, ...], list[str]]:
    """The tokens for the model's encoder, if it has one, and any notice about them."""
    if not isinstance(loaded.tokenizer, TwoSidedTokenizer):
        return (), []
    if (text := request.source()) is None:
        raise PlaygroundError(
            f"model {loaded.name} is an encoder-decoder model, which reads one plain prompt as its source: "
            "give one prompt and no conversation, or choose another model."
        )
    ids, lost = loaded.tokenizer.encode_source(text, loaded.context_length)
    if not text.strip() or not ids:
        raise PlaygroundError(f"prompt is empty, and model {loaded.name} needs a source to read. Type some text.")
    notice = (
        f"The source outgrew the model's {loaded.context_length:,} tokens, so it lost its last {count(lost, 'token')}."
    )
    return tuple(ids), ([notice] if lost else []) + unknown_notices(loaded.tokenizer, "the source", [text])


def unknown_notices(tokenizer: Tokenizer, where: str, texts: Iterable[str]) -> list[str]:
    """Names what a model such as T5 cannot read. One that has a token for each byte can read anything."""
    if not isinstance(tokenizer, TwoSidedTokenizer):
        return []
    if not (pieces := list(dict.fromkeys(piece for text in texts for piece in tokenizer.unknown_in(text)))):
        return []
    listed = ", ".join(quoted(piece[:20]) for piece in pieces[:8]) + (" and more" if pieces[8:] else "")
    return [
        f"The model has no token for {listed} in {where}. "
        "It reads all such text as the same unknown token, so it cannot tell what was there."
    ]


def _check_vocabulary(main: LoadedModel, other: LoadedModel, same_padding: bool) -> None:
    if bool(main.source) != bool(other.source):
        raise PlaygroundError(
            "The two models must share a vocabulary and read the prompt alike, but only one is an encoder-decoder "
            "model. Choose two of one family."
        )
    padded_alike = main.info.vocab_size == other.info.vocab_size
    if (same_padding and not padded_alike) or not _same_tokens(main.tokenizer, other.tokenizer):
        raise PlaygroundError(
            f"The two models must share a vocabulary, and {other.name or other.info.id} does not share that of "
            f"{main.name or main.info.id}. Choose two of one family."
        )


def _same_tokens(one: Tokenizer, other: Tokenizer) -> bool:
    """One may go on past the other's last token, but only with reserved ones, such as padding."""
    shorter, longer = sorted((one, other), key=lambda it: it.size)
    if not longer.reserved_ids.issuperset(range(shorter.size, longer.size)):
        return False
    # Token by token is slow, and needed only across libraries: they decode a run of stray bytes differently.
    quickly = _vocabulary(one, shorter.size) == _vocabulary(other, shorter.size)
    return quickly or all(one.label(token) == other.label(token) for token in range(shorter.size))


_VOCABULARIES = weakref.WeakKeyDictionary[Tokenizer, dict[int, str]]()


def _vocabulary(tokenizer: Tokenizer, size: int) -> str:
    """The first `size` tokens, in order. They are kept while the model is loaded: each move of a knob asks again."""
    known = _VOCABULARIES.setdefault(tokenizer, {})
    if size not in known:
        known[size] = tokenizer.decode(range(size))
    return known[size]
