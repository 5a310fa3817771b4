"""Any causal architecture, one sequence at a time, through transformers' own cache."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines.running.config import long_rope_switches
from playground.engines.sharing.cores import forward_pass
from playground.engines.sharing.pieces import in_pieces
from playground.protocols import Ids
from playground.visitors import LOCAL, SHIPPED

_Key = tuple[str, tuple[int, ...]]  # a visitor and a text

_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")
_MOST_STATES = 128
_TRIAL = tuple(range(3, 19))


class StockModel:
    """Keeps the model's state after each recent text. A recurrent state cannot be rewound, so it is only extended."""

    def __init__(self, model: PreTrainedModel, capacity: int, forward: Callable[..., Any] | None = None) -> None:
        """`forward` is called in the model's place. The states that are kept hold `capacity` tokens at most."""
        self._model, self.capacity, self._forward = model, capacity, forward or model
        parameters = inspect.signature(model.forward).parameters
        self._argument = next((name for name in _CACHE_ARGUMENTS if name in parameters), None)
        self._trims_logits = "logits_to_keep" in parameters
        self._switches = long_rope_switches(model)
        self._states: dict[_Key, Any] = {}  # oldest first
        self._takes_pieces: bool | None = None  # whether a state can take several tokens at once, if that was tried

    def clear(self) -> None:
        self._states.clear()

    def cached(self, ids: Ids, visitor: str) -> int | None:
        if self._takes_pieces is None:
            with forward_pass(self._model.device):
                self._takes_pieces = self._try_pieces()
        return len(self._longest_known(tuple(ids), visitor)) if self._takes_pieces else None

    def __call__(self, ids: Ids, rows: int, visitor: str) -> Tensor:  # [rows, vocab]
        text = tuple(ids)
        before = text[: len(text) - rows]
        for switch in self._switches:
            if len(before) < switch < len(text):  # the earlier rows belong to texts that were still short
                earlier = self(text[:switch], switch - len(before), visitor)
                return torch.cat([earlier, self(text, len(text) - switch, visitor)])
        if not self._takes_pieces:  # a step adds one token, and anything else is read afresh
            is_step = rows == 1 and self._key(before, visitor) and len(before) not in self._switches
            return self._read(text, before if is_step else (), rows, visitor)
        if (known := self._longest_known(before, visitor)) != before:
            if key := self._key(known, visitor):  # other sequences may start with it too, so keep it longer
                self._states[key] = self._states.pop(key)
            self._read(before, known, 0, visitor)
        if not rows:
            return torch.empty(0, self._model.config.get_text_config().vocab_size, device=self._model.device)
        return self._read(text, before if self._key(before, visitor) else (), rows, visitor)

    def _key(self, text: tuple[int, ...], visitor: str) -> _Key | None:
        """Under which a state after this text is kept, if there is one that the visitor may use."""
        return next((key for key in [(visitor, text), (SHIPPED, text)] if key in self._states), None)

    def _longest_known(self, text: tuple[int, ...], visitor: str) -> tuple[int, ...]:
        usable = (known for owner, known in self._states if owner in (visitor, SHIPPED))
        return max((known for known in usable if text[: len(known)] == known), key=len, default=())

    def _read(self, text: tuple[int, ...], known: tuple[int, ...], rows: int, visitor: str) -> Tensor:
        """Read the rest of `text` after its start, `known`, and keep the state."""
        options: dict[str, Any] = {"logits_to_keep": max(rows, 1)} if self._trims_logits else {}
        if self._argument:
            state = self._states[key] if (key := self._key(known, visitor)) else None
            options |= {self._argument: copy.deepcopy(state), "use_cache": True}
        new, device = text[len(known) :], self._model.device
        with in_pieces(device, len(new)):
            output = self._forward(input_ids=torch.tensor([new], device=device), **options)
        if self._argument and (state := getattr(output, self._argument, None)) is not None:
            self._states.pop((visitor, text), None)
            self._states[visitor, text] = state
            while len(self._states) > _MOST_STATES or sum(len(kept) for _, kept in self._states) > self.capacity:
                del self._states[next(iter(self._states))]
        return output.logits[0, output.logits.shape[1] - rows :].float()

    def _try_pieces(self) -> bool:
        """Whether a text that is read in two halves gets the logits of one that is read whole."""
        if self._switches:  # the trial is too short to meet one
            return False
        half = len(_TRIAL) // 2
        try:
            whole = self._read(_TRIAL, (), half, LOCAL)
            self._read(_TRIAL[:half], (), 0, LOCAL)
            halves = self._read(_TRIAL, _TRIAL[:half], half, LOCAL) if self._key(_TRIAL[:half], LOCAL) else None
        except Exception:
            halves = None
        self.clear()
        tolerance = 1e-4 if self._model.dtype == torch.float32 else 3e-2  # of the largest logit
        return halves is not None and bool((halves - whole).abs().max() <= tolerance * whole.abs().max())
