"""Runs a user's function as a policy, and checks what it gives back."""

from collections.abc import Iterable, Sequence
from typing import Any

from playground.decoding.denoise.policies import POLICIES, Policy
from playground.decoding.denoise.state import DenoiseSettings, Proposal, Turn
from playground.decoding.stages import own
from playground.decoding.stages.own.definition import POLICY
from playground.errors import PlaygroundError
from playground.wording import count, nearest


def policy_for(settings: DenoiseSettings) -> Policy:
    name, theirs = settings.policy, own.available(POLICY)
    if name in POLICIES:
        if name in theirs:
            raise PlaygroundError(f"policy: {name} is built in. Give your own another name, such as my_{name}.")
        return POLICIES[name](settings)
    if name not in theirs and not own.files.current().error:
        known = [*POLICIES, *theirs]
        advice = nearest(name, known) or " The host names a file of other policies with --stages."
        raise PlaygroundError(f"policy must be one of {', '.join(known)}.{advice}")
    return OwnPolicy(settings)


class OwnPolicy(Policy):
    def __init__(self, settings: DenoiseSettings) -> None:
        super().__init__(settings)
        self.definition = own.definition_of(settings.policy, POLICY)
        self.values = self.definition.completed(settings.policy_knobs)
        self._instances: dict[int, Any] = {}  # of a class: one for each text, by its seed

    def choose(self, turn: Turn) -> tuple[list[Proposal], int]:
        assert turn.probs is not None
        definition, given = self.definition, self.values | {"history": list(turn.frame.ids)}
        code, seed = definition.code, turn.frame.seed
        if isinstance(code, type) and seed not in self._instances:
            self._instances[seed] = definition.guarded(code, **{it: given[it] for it in definition.init_parameters})
        probs = turn.probs.float().cpu().clone()
        candidates = probs[0].long().new_tensor([it.token for it in turn.proposals])
        knobs = {it: given[it] for it in definition.call_parameters}
        result = definition.guarded(self._instances.get(seed, code), probs, candidates, self.due(turn), **knobs)
        rows = self._rows(result, len(probs))
        others = [it for row, it in enumerate(turn.proposals) if row not in rows]
        return [turn.proposals[row] for row in rows] + others, len(rows)

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        knobs = ", ".join(f"{name} = {value!r}" for name, value in self.values.items())
        name = self.definition.name + f" ({knobs})" * bool(knobs)
        asked = f"{self.due(turn)} of {count(len(ranked), 'mask')}"
        return f"that is what {name} returned, when the schedule asked for {asked}."

    def _rows(self, result: Any, masks: int) -> list[int]:
        fix = f"Return the rows to commit, from 0 to {masks - 1}, or a true or false for each of the {masks}."
        if result is None:
            raise self.definition.failure(f"it returned nothing. {fix}")
        rows = self.definition.guarded(_listed, result)
        if rows and all(isinstance(it, bool) for it in rows) and len(rows) == masks:
            rows = [row for row, chosen in enumerate(rows) if chosen]
        if not rows:
            raise self.definition.failure("it committed none of the masks, so it would never end. Commit at least one.")
        if wrong := [it for it in rows if type(it) is not int or not 0 <= it < masks]:
            raise self.definition.failure(f"it returned {str(wrong[0])[:30]}. {fix}")
        return list(dict.fromkeys(rows))


def _listed(result: Any) -> list[Any]:
    """A tensor, an array, any collection or a single number, as a flat list of Python's own values."""
    result = result.tolist() if hasattr(result, "tolist") else result
    if isinstance(result, Iterable) and not isinstance(result, str):
        return [value for part in result for value in _listed(part)]
    return [result]
