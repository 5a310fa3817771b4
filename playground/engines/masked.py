"""A transformers masked model as a `MaskedModel`."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from playground.engines import fast_path
from playground.engines.admission import POLL_SECONDS
from playground.engines.cores import for_callers, forward_pass, one_thread, share_cores
from playground.engines.inputs import check_text
from playground.engines.prefix_cache import Batch
from playground.errors import Cancelled
from playground.progress import Progress
from playground.protocols import Ids

_LONG_TOKENS = 256


class MaskedEngine:
    """Synchronous. Any thread may call it. It takes the model over."""

    def __init__(self, model: PreTrainedModel, mask_id: int) -> None:
        self._model, self._mask_id, self._device = model.eval(), mask_id, model.device
        self.vocab_size: int = model.config.vocab_size
        self.context_length: int = getattr(model.config, "max_position_embeddings", 512) - _position_offset(model)
        self._fused = fast_path.accelerate(model, capacity=None)
        # Callers queue here first, so that a crowd of them takes one turn at the cores, not one each.
        self._short_lane, self._long_lane = threading.Lock(), threading.Lock()
        self._cancelled = threading.Event()

    def logits(self, ids: Ids) -> Tensor:
        check_text(self, ids)
        masks = [position for position, token in enumerate(ids) if token == self._mask_id]
        long = self._fused and len(ids) > _LONG_TOKENS  # only the fused pass can pause
        lane = self._long_lane if long else self._short_lane
        while not lane.acquire(timeout=POLL_SECONDS):
            self._check()
        try:
            with forward_pass(self._device):
                if self._fused:
                    return self._fused(Batch.alone(ids, masks), self._pause if long else None)
                return for_callers(self._forward(ids, masks))
        finally:
            lane.release()

    @contextmanager
    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress | None = None
    ) -> Iterator["MaskedEngine"]:
        """One run's view of the model, which stops waiting or working soon after `cancelled` is set."""
        view = copy.copy(self)
        view._cancelled = cancelled
        with one_thread():
            yield view

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _pause(self) -> None:
        self._check()
        share_cores()

    def _forward(self, ids: Ids, masks: list[int]) -> Tensor:
        def keep_masks(encoder: nn.Module, inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[:, masks]

        # The output head is a third of the work, and every other position would be thrown away.
        encoder = self._model.base_model
        tokens = torch.tensor([ids], device=self._device)
        if encoder is self._model:
            return self._model(input_ids=tokens).logits[0, masks].float()
        with encoder.register_forward_hook(keep_masks):
            return self._model(input_ids=tokens).logits[0].float()


def _position_offset(model: PreTrainedModel) -> int:
    """RoBERTa counts positions from just after its padding id."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1
