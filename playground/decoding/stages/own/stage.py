"""Runs a user's code as a stage, checks what it gives back, and says what it was seen to do."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import TYPE_CHECKING, Any

from playground.decoding.stages.own.definition import Definition, Value
from playground.decoding.stages.stage import Effect, History, Outcome, Stage
from playground.wording import count, percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class OwnStage(Stage):
    definition: Definition
    values: dict[str, Value]
    _instance: Any = field(default=None, init=False)
    _returned_at: int | None = field(default=None, init=False)
    is_on = one_text_at_a_time = True

    def __post_init__(self) -> None:
        self.name = self.label = self.definition.name  # type: ignore[misc]

    @property
    def has_state(self) -> bool:
        return self.definition.has_state

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        [logits], [history] = logits, histories  # A user's code gets one row, [vocab].
        definition, given = self.definition, self.values | {"history": list(history.ids)}
        if self.has_state and self._instance is None:
            self._instance = self._guarded(definition.code, **{it: given[it] for it in definition.init_parameters})
        code = self._instance if self.has_state else definition.code
        inputs = [logits.clone()]
        if definition.is_processor:  # It gets a batch of one: the ids, [1, length], and the logits, [1, vocab].
            logits = logits[None]
            inputs = [logits[:, :0].long().new_tensor([history.ids]), logits.clone()]
        result = self._guarded(code, *inputs, **{it: given[it] for it in definition.call_parameters})
        if problem := _problem(result, logits):
            raise definition.failure(problem, self._returned_at)
        result = result.detach().to(logits, copy=True)  # The code may keep the tensor, and write to it later.
        self.filters = bool(((result == logits) | (result == -math.inf)).all())  # type: ignore[misc]
        return result.view(1, -1)

    def accept(self, outcome: Outcome) -> None:
        if hasattr(self._instance, "accept") and not self.definition.is_processor:
            self._guarded(self._instance.accept, outcome.token)

    def reason(self, effect: Effect, history: History) -> str:
        deeds = []
        if effect.kept < effect.reached:
            deeds.append(f"kept {effect.kept:,} of {count(effect.reached, 'token')}, holding {percent(effect.mass)}")
        if effect.kept > effect.reached:
            deeds.append(f"went from {count(effect.reached, 'token')} up to {effect.kept:,}")
        if effect.changed:
            deeds.append(f"changed the logit of {count(effect.changed, 'token')}")
        knobs = ", ".join(f"{name} = {value!r}" for name, value in self.values.items())
        return f"{f'with {knobs}, ' if knobs else ''}it {' and '.join(deeds) or 'changed nothing'}"

    def _guarded(self, code: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """A wrong result raises nothing that would give its line, so a profiling hook notes which line returned."""
        watching = sys.getprofile() is None
        if watching:
            sys.setprofile(self._watch)
        try:
            return self.definition.guarded(code, *arguments, **keywords)
        finally:
            if watching:
                sys.setprofile(None)

    def _watch(self, frame: FrameType, event: str, value: object) -> None:
        if event == "return" and frame.f_code is self.definition.body:
            self._returned_at = frame.f_lineno


def _problem(result: Any, logits: Tensor) -> str | None:
    if result is None:
        return "it returned nothing. End it with `return logits`."
    if not isinstance(result, type(logits)):
        return f"it returned a {type(result).__name__}. Return a tensor of logits."
    if result.shape != logits.shape:
        return f"it returned the shape {list(result.shape)}. Return one logit for each token: {list(logits.shape)}."
    if not result.is_floating_point():
        return f"it returned {result.dtype} values. Return logits, with -inf for each token that it removes."
    if result.isnan().any():
        return "it returned NaN. A removed token's logit is -inf, and 0 × -inf or -inf minus -inf gives NaN."
    if (result.to(logits.dtype) == math.inf).any():
        return "it returned +inf, which has no softmax. Use -inf to remove a token."
    return None
