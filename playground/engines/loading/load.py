"""From a catalogue entry to a model that is ready to run."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from playground.engines import devices
from playground.engines.gguf import ENGINE, BadFile, header, trial
from playground.engines.loading import checkpoint, hub, memory
from playground.engines.loading.checkpoint import LoadError, Weights
from playground.engines.loading.model_file import Entry
from playground.engines.tokenizer import FastTokenizer, ModelTokenizer, load_bare_tokenizer, load_tokenizer
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import Cancelled, PlaygroundError
from playground.progress import Progress, silent
from playground.protocols import Ids, LanguageModel, Tokenizer
from playground.settings import settings
from playground.visitors import LOCAL

if TYPE_CHECKING:
    from playground.engines.gguf.tokenizer import LlamaTokenizer
    from playground.engines.sharing.batcher import Batcher

# While transformers builds a model it changes settings of the whole process, such as the default dtype.
_ONE_AT_A_TIME = threading.Lock()

_AnyTokenizer = TypeVar("_AnyTokenizer", bound=ModelTokenizer)


class OutOfMemory(LoadError):
    """The model did not fit. It may once others are unloaded."""


@dataclass(frozen=True)
class Loaded:
    entry: Entry
    revision: str | None
    """The commit that was loaded. A folder has none."""
    engine: str
    precision: str
    device: str
    tokenizer: Tokenizer
    stop_ids: frozenset[int]
    model: Any
    """An `Engine`. It is a `TextEngine` unless `entry.kind` is masked."""
    batcher: "Batcher | None" = None
    notices: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The `model` of a request that repeats the run."""
        return self.entry.name

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def vocab_size(self) -> int:
        return self.model.vocab_size

    @property
    def context_length(self) -> int:
        return self.model.context_length

    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> AbstractContextManager[Any]:
        """The model for one run that will hold about `tokens` tokens in the cache."""
        return (self.batcher or self.model).admit(tokens, cancelled, progress, visitor)

    @contextmanager
    def admit_with_source(
        self, source: Ids, tokens: int, cancelled: threading.Event, progress: Progress, visitor: str
    ) -> Iterator[LanguageModel]:
        """The same for an encoder-decoder model, which reads its source first."""
        with self.admit(len(source) + tokens, cancelled, progress, visitor) as admitted:
            yield self.model.given(source, admitted, cancelled, progress, visitor)

    def close(self) -> None:
        if self.batcher is not None:
            self.batcher.close()
        self.model.close()


@dataclass(frozen=True)
class Vocabulary:
    """A model without its weights."""

    entry: Entry
    revision: str | None
    tokenizer: Tokenizer
    size: int
    """How many logits the model gives. That may be more than its tokenizer has tokens."""


def load_vocabulary(entry: Entry, progress: Progress) -> Vocabulary:
    if entry.is_gguf:
        _try_gguf(entry, "cpu", progress)
        with _explained(entry, Path(entry.source)):
            tokenizer = _gguf_tokenizer(entry)
        return Vocabulary(entry, None, tokenizer, tokenizer.vocab_size)
    from transformers import AutoConfig

    folder = hub.fetch_without_weights(entry, progress)
    progress(f"Loading the tokenizer of {entry.name}", None)
    with _explained(entry, folder):
        _repair(entry, folder, progress)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=entry.trust_remote_code, local_files_only=True)
        revision = None if entry.is_folder else folder.name
        return Vocabulary(entry, revision, _tokenizer(entry, folder), config.get_text_config().vocab_size)


def engine_of(entry: Entry) -> str:
    if entry.adapter:
        return "adapter"
    return entry.engine or (settings().engine if entry.kind == "causal" else "transformers")


def is_small(entry: Entry) -> bool:
    """If its file does not give its size, this downloads the model and counts."""
    if entry.parameters:
        return entry.parameters < devices.SMALL_MODEL
    folder = hub.fetch(entry, silent)
    with _explained(entry, folder):
        return _weights(entry, folder).parameters < devices.SMALL_MODEL


def load(
    entry: Entry, precision: str, device: str, *, threads: bool, progress: Progress, room: Callable[[int], None]
) -> Loaded:
    """`room` is told the most bytes that the model may take, and can wait for them. Then it is told what it took."""

    if entry.is_gguf:
        return _load_gguf(entry, device, threads, progress, room)

    def chosen(weights: Weights, model_type: str = "") -> str:
        usual = devices.auto_precision(device, entry.parameters or weights.parameters, model_type)
        return usual if precision == "auto" else precision

    def check_fit(weights: Weights) -> None:
        memory.check_fit(entry.name, weights, chosen(weights), device)

    check_fit(Weights(entry.parameters))
    folder = hub.fetch(entry, progress, check_fit)
    progress(f"Loading {entry.name}", None)
    with _explained(entry, folder):
        _repair(entry, folder, progress)
        weights = _weights(entry, folder)
    device = devices.device_for(weights.count, device)
    precision = chosen(weights, checkpoint.model_type(folder))
    memory.check_fit(entry.name, weights, precision, device)

    size = memory.size_of(weights, precision)
    reserved = max(size, _claimed_by_vllm(entry, device))
    has_cache = entry.kind != "masked" and engine_of(entry) == "transformers"
    room(reserved + (devices.cache_budget(device) if has_cache else 0))
    with _explained(entry, folder), _ONE_AT_A_TIME:
        loaded = _read(entry, folder, precision, device, size, threads, progress)
    room(reserved + loaded.model.cache_bytes)
    return loaded


def _load_gguf(entry: Entry, device: str, threads: bool, progress: Progress, room: Callable[[int], None]) -> Loaded:
    file = Path(entry.source)
    size = header.size_of(file)
    found = _try_gguf(entry, device, progress)
    room(size + devices.cache_budget("cpu"))
    with _explained(entry, file):
        from playground.engines.gguf.engine import LlamaEngine

        tokenizer, model = _gguf_tokenizer(entry), LlamaEngine(file, found)
        stop_ids = tokenizer.stop_ids | {token for token in _named_stops(entry, tokenizer) if token < model.vocab_size}
    room(size + model.cache_bytes)
    device, batcher = devices.OTHER_GPU if found.gpu else "cpu", _batcher(model) if threads else None
    return Loaded(entry, None, ENGINE, model.precision, device, tokenizer, stop_ids, model, batcher)


def _try_gguf(entry: Entry, device: str, progress: Progress) -> trial.Findings:
    """llama.cpp gets a file in this process only once it has run it in another."""
    file = Path(entry.source)
    progress(f"Loading {entry.name}", None)
    memory.check_fit(entry.name, Weights(0, header.size_of(file) or 1), "its own precision", device)
    with _explained(entry, file):
        header.read_header(file)  # It may have changed since the catalogue was read.
        return trial.try_file(file)


def _gguf_tokenizer(entry: Entry) -> "LlamaTokenizer":
    from playground.engines.gguf.tokenizer import LlamaTokenizer

    file, roles = Path(entry.source), {str(role): token for role, token in entry.special_tokens.items()}
    template = entry.chat_template or header.read_header(file).chat_template
    return _as_its_file_says(LlamaTokenizer(file, roles, template), entry)


@contextmanager
def _explained(entry: Entry, folder: Path) -> Iterator[None]:
    try:
        yield
    except (LoadError, Cancelled):
        raise
    except PlaygroundError as error:
        reason = str(error).replace(str(folder), entry.id)
        raise LoadError(
            f"model {entry.name} will not load: {reason}", error.detail if isinstance(error, BadFile) else ""
        ) from error
    except Exception as error:
        if devices.is_out_of_memory(error):
            advice = "Choose a smaller model, or a lower precision."
            raise OutOfMemory(f"model {entry.name} does not fit in the memory that is free. {advice}") from None
        if "trust_remote_code" in str(error) and not entry.trust_remote_code:
            advice = "A host who trusts it can set `trust_remote_code = true` in a model file."
            raise LoadError(f"model {entry.name} needs to run its own code, which is off. {advice}") from error
        detail = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise LoadError(f"model {entry.name} will not load. Check its files, or choose another.", detail) from error


def _repair(entry: Entry, folder: Path, progress: Progress) -> None:
    damaged = checkpoint.damaged_files(folder)
    if damaged and not entry.is_folder:
        for file in damaged:
            hub.fetch_again(entry, folder, file, progress)
        damaged = checkpoint.damaged_files(folder)
    if damaged:
        fix = "Put a whole copy in its folder" if entry.is_folder else "So is the hub's copy: choose another revision"
        raise PlaygroundError(f"its {damaged[0]} is cut short or damaged. {fix}.")


def _read(
    entry: Entry, folder: Path, precision: str, device: str, size: int, threads: bool, progress: Progress
) -> Loaded:
    from playground.engines.loading.weights import quietly

    with quietly(lambda share: progress(f"Loading {entry.name}", share)):
        tokenizer = _tokenizer(entry, folder)
        stop_ids = _stop_ids(entry, folder, tokenizer)
        model = _engine(entry, folder, tokenizer, device, precision, size)

    batcher = _batcher(model) if threads and entry.kind != "masked" else None
    revision = None if entry.is_folder else folder.name
    stop_ids = frozenset(token for token in stop_ids if token < model.vocab_size)
    return Loaded(entry, revision, engine_of(entry), precision, device, tokenizer, stop_ids, model, batcher)


def _batcher(model: Any) -> "Batcher":
    from playground.engines.sharing.batcher import Batcher

    model.prepare()  # Only here, since with no threads this is ZeroGPU, where there is no card yet.
    return Batcher(model)


def _weights(entry: Entry, folder: Path) -> Weights:
    if checkpoint.has_weights(folder):
        return checkpoint.count_weights(folder)
    if entry.adapter:  # Its files are of its own format, so their size is all that can be known.
        return Weights(0, sum(file.stat().st_size for file in folder.iterdir() if file.is_file()))
    raise PlaygroundError(f"its folder lacks {checkpoint.WEIGHTS}, or a shard of it. Save the weights as safetensors.")


def _claimed_by_vllm(entry: Entry, device: str) -> int:
    """vLLM takes a fixed share of the cards, however small the model, and will not start unless that much is free."""
    if engine_of(entry) != "vllm" or device != "cuda":
        return 0
    from playground.engines.vllm.engine import memory_share

    return int(memory_share(entry.engine_arguments) * devices.total_memory(device))


def _tokenizer(entry: Entry, folder: Path) -> FastTokenizer:
    if not checkpoint.has_tokenizer(folder):  # transformers would make up an empty one
        raise PlaygroundError(f"its folder has no {checkpoint.TOKENIZER}. Save the tokenizer beside the weights.")
    roles = {str(role): token for role, token in entry.special_tokens.items()}
    if (folder / "tokenizer_config.json").is_file() or (checkpoint.model_type(folder) and not entry.adapter):
        # With only an older format's files, it takes the architecture's own class to build the tokenizer.
        built_as = None if (folder / checkpoint.TOKENIZER).is_file() else entry.architecture
        tokenizer = load_tokenizer(
            folder, roles, entry.chat_template, trust_remote_code=entry.trust_remote_code, model_type=built_as
        )
    else:
        tokenizer = load_bare_tokenizer(folder / checkpoint.TOKENIZER, roles, entry.chat_template)
    if entry.kind == "masked" and tokenizer.mask_id is None:
        raise PlaygroundError("its tokenizer has no mask token. Name one under special_tokens in its model file.")
    if entry.kind == "encoder-decoder":
        return TwoSidedTokenizer(tokenizer, checkpoint.decoder_opening(folder))
    return _as_its_file_says(tokenizer, entry)


def _as_its_file_says(tokenizer: _AnyTokenizer, entry: Entry) -> _AnyTokenizer:
    if entry.add_start_token:
        tokenizer = tokenizer.with_start_token()
    return tokenizer.with_template(thinking=entry.thinking, reasoning=entry.reasoning or ())


def _stop_ids(entry: Entry, folder: Path, tokenizer: FastTokenizer) -> frozenset[int]:
    own = [] if entry.kind == "masked" else checkpoint.token_ids(folder, "eos_token_id")
    return _named_stops(entry, tokenizer).union(own)


def _named_stops(entry: Entry, tokenizer: ModelTokenizer) -> frozenset[int]:
    ids = {token if isinstance(token, int) else tokenizer.id_of(token) for token in entry.stop_tokens}
    return frozenset(ids if tokenizer.end_id is None else ids | {tokenizer.end_id})


def _engine(entry: Entry, folder: Path, tokenizer: Tokenizer, device: str, precision: str, size: int) -> Any:
    """The engines are imported here, since transformers takes seconds to import and a toy request needs no model."""
    dtype = devices.DTYPES[precision]
    if entry.adapter:
        from playground.engines.loading.adapters import CausalAdapter, MaskedAdapter

        adapter = MaskedAdapter if entry.kind == "masked" else CausalAdapter
        return adapter(entry, folder, tokenizer, device, dtype)
    if engine_of(entry) == "vllm":
        from playground.engines.vllm.engine import VllmEngine

        return VllmEngine(
            str(folder),
            dtype=str(dtype).removeprefix("torch."),
            trust_remote_code=entry.trust_remote_code,
            arguments=dict(entry.engine_arguments),
        )

    from playground.engines.loading.weights import read_model
    from playground.engines.running.causal import CausalEngine
    from playground.engines.running.encoder_decoder import EncoderDecoderEngine
    from playground.engines.running.masked import MaskedEngine

    model = read_model(entry, folder, device, precision, size)
    if entry.kind == "causal":
        return CausalEngine(model)
    if entry.kind == "encoder-decoder":
        return EncoderDecoderEngine(model, tokenizer.opening_ids[0])
    assert tokenizer.mask_id is not None
    return MaskedEngine(model, tokenizer.mask_id, entry.shifted_logits)
