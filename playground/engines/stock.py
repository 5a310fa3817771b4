"""Any causal architecture, one sequence at a time, through transformers' own cache."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.protocols import Ids

_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")
_MOST_STATES = 128


class StockModel:
    """Keeps the model's state after each recent text. A recurrent state cannot be rewound, so it is only extended."""

    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        self._model, self._capacity = model, capacity
        parameters = inspect.signature(model.forward).parameters
        self._argument = next((name for name in _CACHE_ARGUMENTS if name in parameters), None)
        self._trims_logits = "logits_to_keep" in parameters
        self._states: dict[tuple[int, ...], Any] = {}  # oldest first

    def clear(self) -> None:
        self._states.clear()

    def __call__(self, ids: Ids, rows: int) -> Tensor:  # [rows, vocab]
        text = tuple(ids)
        # A step adds one token. Anything longer is read afresh, since not every state can take several at once.
        state = self._states.get(text[:-1]) if rows == 1 else None
        options: dict[str, Any] = {"logits_to_keep": max(rows, 1)} if self._trims_logits else {}
        if self._argument:
            options |= {self._argument: copy.deepcopy(state), "use_cache": True}
        unread = text if state is None else text[-1:]
        output = self._model(input_ids=torch.tensor([unread], device=self._model.device), **options)
        if self._argument and (state := getattr(output, self._argument, None)) is not None:
            self._states.pop(text, None)
            self._states[text] = state
            while len(self._states) > _MOST_STATES or sum(map(len, self._states)) > self._capacity:
                del self._states[next(iter(self._states))]
        return output.logits[0, output.logits.shape[1] - rows :].float()
