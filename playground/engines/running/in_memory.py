"""Engines for a model that its owner still uses and trains. They only call it, and keep nothing after a run.

The other engines repack a model's weights and hook into its layers, and their caches outlive a run.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from playground.engines.devices import is_out_of_memory
from playground.engines.engine import Engine, RunModel
from playground.engines.running.causal import cache_slots
from playground.engines.running.config import context_length
from playground.engines.running.eval_mode import in_eval_mode
from playground.engines.running.inputs import check_text, checked_rows
from playground.engines.running.paged import bytes_per_token
from playground.engines.running.stock import StockModel
from playground.engines.sharing.cores import for_callers, forward_pass
from playground.engines.sharing.pieces import in_pieces
from playground.errors import Cancelled, PlaygroundError
from playground.progress import Progress, silent
from playground.protocols import Ids
from playground.visitors import LOCAL

_ONE_PASS = threading.Lock()  # A model's hooks, and a switch of its mode, expect one caller at a time.


class _InMemoryEngine(Engine):
    def __init__(self, name: str, model: Any, base: Any, default_length: int) -> None:
        """`base` is the transformers model inside `model`, or `model` itself if that is no wrapper."""
        self._name, self._model, self._base = name, model, base
        self.vocab_size: int = base.config.get_text_config(decoder=True).vocab_size
        learnt_prompt = getattr(getattr(model, "active_peft_config", None), "num_virtual_tokens", None) or 0
        self.context_length: int = context_length(base, default_length) - learnt_prompt

    @contextmanager
    def _pass(self) -> Iterator[None]:
        # What a model keeps from a pass in inference mode, such as a table of angles, could not be trained through.
        with _ONE_PASS, forward_pass(self._base.device), torch.inference_mode(False), torch.no_grad():
            yield

    def _call(self, module: Any, **inputs: Any) -> Any:
        unwanted = {it: False for it in ("output_hidden_states", "output_attentions") if getattr(self._base.config, it)}
        try:
            return in_eval_mode(module)(**inputs, **unwanted, return_dict=True)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            detail = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            raise PlaygroundError(f"model {self._name} failed in its own forward pass. {detail}") from error

    def _tensor(self, ids: Ids) -> Tensor:
        return torch.tensor([ids], device=self._base.device)

    def _for_sampler(self, logits: Tensor) -> Tensor:
        """The sampler works on the current card, and the model may be on another."""
        return for_callers(logits.to(self._base.device.type, torch.float32))


class InMemoryMasked(_InMemoryEngine):
    def __init__(self, name: str, model: Any, base: Any, mask_id: int) -> None:
        super().__init__(name, model, base, default_length=512)
        self._mask_id = mask_id

    def logits(self, ids: Ids) -> Tensor:
        check_text(self, ids)
        with self._pass(), in_pieces(self._base.device, len(ids)):
            tokens = self._tensor(ids)
            rows = self._call(self._model, input_ids=tokens).logits[0, -len(ids) :]  # after any learnt prompt
            return self._for_sampler(rows[(tokens[0] == self._mask_id).to(rows.device)])


class InMemoryCausal(_InMemoryEngine):
    def __init__(self, name: str, model: Any, base: Any) -> None:
        super().__init__(name, model, base, default_length=512 if base.config.is_encoder_decoder else 2048)

    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> AbstractContextManager[RunModel]:
        return nullcontext(self._run_model(lambda **inputs: self._call(self._model, **inputs), cancelled))

    def _run_model(self, forward: Callable[..., Any], cancelled: threading.Event) -> RunModel:
        stock = StockModel(self._model, 0, forward)
        most = cache_slots(self._base.device, bytes_per_token(self._base))

        def logits(sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
            # Room for this step's texts and the last step's, and for guidance's contrast between them.
            stock.capacity = min(max(stock.capacity, 4 * sum(map(len, sequences))), most)
            parts = []
            for ids, rows in zip(sequences, checked_rows(self, sequences, last), strict=True):
                if cancelled.is_set():
                    raise Cancelled
                with self._pass():
                    parts.append(self._for_sampler(stock(ids, rows, LOCAL)))
            return torch.cat(parts) if parts else torch.empty(0, self.vocab_size)

        return RunModel(self.vocab_size, self.context_length, logits)


class InMemoryEncoderDecoder(InMemoryCausal):
    def given(self, source: Ids, through: object, cancelled: threading.Event, *_: object) -> RunModel:
        """Read the source, and give the decoder."""
        check_text(self, source)
        with self._pass():
            read = {"input_ids": self._tensor(source)}
            if self._model is self._base:  # A wrapper may add to the source, so it is given that at every step.
                read = {"encoder_outputs": self._call(self._model.get_encoder(), **read)}

        def decode(input_ids: Tensor, **options: Any) -> Any:
            return self._call(self._model, decoder_input_ids=input_ids, **read, **options)

        return self._run_model(decode, cancelled)
