"""The built-in stages that homework can be checked against, with their knobs and their edge cases."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from playground.errors import PlaygroundError
from playground.lessons.homework.case import REMOVED, Case
from playground.wording import nearest


@dataclass(frozen=True)
class Exercise:
    stage: str
    """The name of the built-in one."""
    knobs: Mapping[str, Sequence[float]]
    """The values to try for each request field. The plainest comes first, and the most extreme last.

    Values that switch a filter off are left out, since the built-in one is then never called.
    """
    fixed: Mapping[str, float] = field(default_factory=dict)
    """Fields that the built-in stage needs and the student's does not."""
    edges: Sequence[Case] = ()
    """Besides those that every exercise gets."""
    has_state: bool = False
    reads_history: bool = False
    ties: bool = True
    """Whether the method says what to do with equal logits. If not, no case has any."""

    def is_whole(self, knob: str) -> bool:
        return all(isinstance(value, int) for value in self.knobs[knob])


_MIROSTAT_KNOBS = {"mirostat_tau": (1, 2, 0.5, 1.5, 3, 5), "mirostat_eta": (1, 0.5, 0.1, 0.3)}
_FORCED = Case({"mirostat_tau": 1, "mirostat_eta": 1}, ((0, -1, -2), (0, -1, -2), (0, -1, -2)), accepted=(0, 2))
_FORCED_GENTLY = Case({"mirostat_tau": 1, "mirostat_eta": 0.1}, ((0, -1, -2), (0, -0.5, REMOVED)), accepted=(2,))

_EXACTLY_P = Case({"top_p": 0.5}, ((math.log(2), 0, 0),), exact=True)  # the best token holds exactly a half
_CUTOFFS = (0.3, 0.1, 0.05, 0.01, 0.003, 0.9)
_PENALTIES = {
    "repetition_penalty": (1, 2, 1.2, 0.5),
    "frequency_penalty": (0, 1, -0.5),
    "presence_penalty": (0, 1, -0.5),
}

EXERCISES = {
    "temperature": Exercise("temperature", {"temperature": (0.5, 2, 1, 0.7, 1.3, 5, 0.1, 0)}),
    "top_k": Exercise("top_k", {"top_k": (1, 2, 3, 4, 5, 10, 40, 200)}),
    "top_p": Exercise("top_p", {"top_p": (0.5, 0.9, 0.8, 0.7, 0.6, 0.3, 0.1, 0.95, 0.99, 0)}, edges=[_EXACTLY_P]),
    "min_p": Exercise("min_p", {"min_p": (0.5, 0.1, 0.2, 0.3, 0.8, 0.05, 0.01, 1)}),
    "typical_p": Exercise("typical_p", {"typical_p": (0.5, 0.9, 0.7, 0.2, 0.95)}, ties=False),
    "top_n_sigma": Exercise("top_n_sigma", {"top_n_sigma": (1, 2, 0.5, 1.5, 3)}),
    "epsilon": Exercise("epsilon", {"epsilon_cutoff": _CUTOFFS}, ties=False),
    "eta": Exercise("eta", {"eta_cutoff": _CUTOFFS}, ties=False),
    "penalties": Exercise("penalties", _PENALTIES, reads_history=True),
    "no_repeat_ngram": Exercise("no_repeat_ngram", {"no_repeat_ngram_size": (2, 3, 1, 4)}, reads_history=True),
    "mirostat": Exercise(
        "mirostat", _MIROSTAT_KNOBS, {"mirostat": 2}, [_FORCED, _FORCED_GENTLY], has_state=True, ties=False
    ),
    "mirostat_1": Exercise("mirostat", _MIROSTAT_KNOBS, {"mirostat": 1}, [_FORCED], has_state=True, ties=False),
}


DECODERS = {"greedy": 1, "beam": 3}
"""The built-in decoders that homework can be checked against, each with the widest beam that is tried."""
AGAINST = [*EXERCISES, *DECODERS]


def require_exercise(name: str) -> None:
    if name not in AGAINST:
        hint = nearest(name.replace("-", "_"), AGAINST, 0.6)
        raise PlaygroundError(f"against must be one of {', '.join(AGAINST)}.{hint}")


def exercises_for(knobs: Collection[str]) -> list[str]:
    """Those that a stage with these knobs can be checked against."""
    return [name for name, task in EXERCISES.items() if all(knob in knobs for knob in task.knobs)]
