"""A transformers encoder-decoder model, such as T5 or BART. Given its source, it is a `LanguageModel`.

Inside the engine, a sequence begins with its source's number in place of the decoder's start token. So the batcher and
the prefix cache tell two sources apart as they would two prompts, and need to know nothing else about them.
"""

import itertools
import threading
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines.engine import RunModel, TextEngine
from playground.engines.running import fast_path
from playground.engines.running.causal import cache_slots, tokens_per_pass
from playground.engines.running.config import context_length
from playground.engines.running.decoder import Decoder, bytes_per_token
from playground.engines.running.encoder import Encoder
from playground.engines.running.inputs import check_text, checked_rows
from playground.engines.running.prefix_cache import PrefixCache
from playground.engines.sharing.cores import for_callers, forward_pass
from playground.errors import PlaygroundError
from playground.progress import Progress
from playground.protocols import Ids, LanguageModel
from playground.visitors import LOCAL


class EncoderDecoderEngine(TextEngine):
    """Any thread may call `given`."""

    def __init__(self, model: PreTrainedModel, start_id: int) -> None:
        self._device, self.start_id = model.eval().device, start_id
        self.vocab_size: int = model.config.get_text_config(decoder=True).vocab_size
        size = 2 * bytes_per_token(model)  # half of the budget is for sources, and half for the decoder's own tokens
        self.token_capacity: int = cache_slots(model.device, size)
        self.cache_bytes = self.token_capacity * size
        self.context_length: int = min(context_length(model, default=512), self.token_capacity)
        self.pass_tokens = tokens_per_pass(model)
        fast_path.accelerate(model, self.token_capacity)
        self._encoder = Encoder(model.get_encoder(), self._device, self.token_capacity)
        self._decoder = Decoder(model, self.token_capacity, start_id)
        self._cache = PrefixCache(self.token_capacity)

    def given(
        self, source: Ids, through: LanguageModel, cancelled: threading.Event, progress: Progress, visitor: str = LOCAL
    ) -> RunModel:
        """Read the source, and give the decoder. Its calls go `through` the run's admitted view of this engine."""
        check_text(self, source)
        encoded = self._encoder.encode(source, cancelled, progress, visitor)

        def logits(sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
            last = checked_rows(self, sequences, last)
            if any(ids[0] != self.start_id for ids in sequences):
                raise PlaygroundError(f"A text for the decoder must begin with its start token, {self.start_id}.")
            return through.logits([(encoded.number, *ids[1:]) for ids in sequences], last)

        return RunModel(self.vocab_size, self.context_length, logits)

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        """Each sequence begins with its source's number."""
        last, visitors, parts = last or [1] * len(sequences), visitors or [LOCAL] * len(sequences), []
        while sequences:
            number = sequences[0][0]
            count = sum(1 for _ in itertools.takewhile(number.__eq__, (ids[0] for ids in sequences)))
            with forward_pass(self._device):
                try:
                    batch = self._cache.plan(sequences[:count], last[:count], visitors[:count])
                    if batch.spans:
                        parts.append(for_callers(self._decoder(batch, self._encoder.by_number[number])))
                except BaseException:
                    self._cache.undo()
                    raise
            done = batch.sequences
            sequences, last, visitors = sequences[done:], last[done:], visitors[done:]
        return torch.cat(parts) if parts else torch.empty(0, self.vocab_size, device=self._device)

    def cached(self, ids: Ids, visitor: str = LOCAL) -> int:
        return len(self._cache.match(ids, visitor))

    def forget(self) -> None:
        with forward_pass(self._device):
            self._cache.clear()
            self._encoder.forget()
