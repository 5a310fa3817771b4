"""A transformers masked model as a `MaskedModel`."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from playground.engines.engine import Engine
from playground.engines.running import fast_path
from playground.engines.running.config import context_length
from playground.engines.running.inputs import check_text
from playground.engines.running.prefix_cache import Batch
from playground.engines.sharing.cores import for_callers, one_thread
from playground.engines.sharing.lanes import Lanes
from playground.progress import Progress, silent
from playground.protocols import Ids
from playground.visitors import LOCAL


class MaskedEngine(Engine):
    """Any thread may call it, and it keeps no text. It changes the model that it is given."""

    def __init__(self, model: PreTrainedModel, mask_id: int, shifted: bool = False) -> None:
        """With `shifted`, row i - 1 holds the logits for position i. The first position keeps its own row."""
        self._shift = int(shifted)
        self._model, self._mask_id, self._device = model.eval(), mask_id, model.device
        self.vocab_size: int = model.config.get_text_config().vocab_size
        self.context_length: int = context_length(model, default=512)
        self._fused = fast_path.accelerate(model, capacity=None)
        self._lanes = Lanes(self._device)
        self._cancelled = threading.Event()
        self._progress: Progress = silent
        self._pass = threading.local()  # for the hook: the `rows` of the calling thread's pass
        # A model that brings its own code may have its head inside its base model.
        self._has_hook = model.base_model is not model and type(model).__module__.startswith("transformers.")
        if not self._fused:
            self._lanes.pause_in(model)
            if self._has_hook:
                model.base_model.register_forward_hook(partial(_keep_only_rows, self._pass))

    def logits(self, ids: Ids) -> Tensor:
        check_text(self, ids)
        rows = [max(position - self._shift, 0) for position, token in enumerate(ids) if token == self._mask_id]
        with self._lanes.forward_pass(len(ids), self._cancelled, self._progress) as pause:
            if self._fused:
                return self._fused(Batch.alone(ids, rows), pause)
            return for_callers(self._forward(ids, rows))

    @contextmanager
    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> Iterator["MaskedEngine"]:
        """One run's view of the model, which stops waiting or working soon after `cancelled` is set."""
        view = copy.copy(self)
        view._cancelled, view._progress = cancelled, progress
        with one_thread():
            yield view

    def _forward(self, ids: Ids, rows: list[int]) -> Tensor:
        self._pass.rows = rows
        logits = self._model(input_ids=torch.tensor([ids], device=self._device)).logits[0]
        return (logits if self._has_hook else logits[rows]).float()


def _keep_only_rows(this_pass: threading.local, encoder: nn.Module, inputs: Any, output: Any) -> None:
    """Give the output head, which is a third of the work, only the masks' rows."""
    output.last_hidden_state = output.last_hidden_state[:, this_pass.rows]
