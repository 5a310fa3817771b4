"""A transformers masked model as a `MaskedModel`."""

import threading
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from playground.engines import fast_path
from playground.engines.causal import check_ids
from playground.engines.cores import forward_pass
from playground.engines.prefix_cache import Batch
from playground.protocols import Ids


class MaskedEngine:
    """Synchronous. Any thread may call it. It takes the model over."""

    def __init__(self, model: PreTrainedModel, mask_id: int) -> None:
        self._model, self._mask_id, self._device = model.eval(), mask_id, model.device
        self._lock = threading.Lock()
        self.vocab_size: int = model.config.vocab_size
        self.context_length: int = getattr(model.config, "max_position_embeddings", 512) - _position_offset(model)
        self._fused = fast_path.accelerate(model, self.context_length, typical_tokens=16)

    def logits(self, ids: Ids) -> Tensor:
        check_ids(ids, self.vocab_size, self.context_length)
        masks = [position for position, token in enumerate(ids) if token == self._mask_id]
        # Callers queue here first, so that a crowd of them takes one turn at the cores, not one each.
        with self._lock, forward_pass(self._device):
            return self._fused(Batch.alone(ids, masks)) if self._fused else self._forward(ids, masks)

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
