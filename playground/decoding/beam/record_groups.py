"""Writes down a search in groups: a `Recorder` for each, and their steps joined into one."""

from collections import defaultdict
from collections.abc import Mapping

from playground.decoding.beam.record import Recorder, valid_and_distinct
from playground.decoding.beam.records import BeamStep, GroupCut, Hypothesis
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import Round
from playground.protocols import Ids, Tokenizer


class GroupRecorder:
    def __init__(self, tokenizer: Tokenizer, prompt: Ids, rules: BeamRules) -> None:
        self._recorders = [Recorder(tokenizer, prompt, rules, group) for group in range(rules.groups)]

    def record(self, rounds: Mapping[int, Round]) -> BeamStep:
        whole = BeamStep(0, [], None, None, [])
        for group, round_ in rounds.items():
            part = self._recorders[group].record(round_, first_node=len(whole.extensions))
            whole.step = part.step
            whole.extensions += part.extensions
            whole.finished += part.finished
            whole.groups.append(GroupCut(group, part.cut, part.finish_cut))
        return whole

    def ranking(self) -> list[Hypothesis]:
        """The texts of all groups, best first. Unfinished ones count only if no group has finished any."""
        texts = [text for recorder in self._recorders for text in recorder.ranking()]
        finished = [text for text in texts if text.finish_reason in ("stop", "length")]
        return valid_and_distinct(sorted(finished or texts, key=lambda text: -text.score))

    @property
    def ended(self) -> str:
        groups = defaultdict[str, list[int]](list)
        for group, recorder in enumerate(self._recorders):
            groups[recorder.ended.removeprefix("The search ")].append(group)
        if "" in groups:
            return ""
        if len(groups) == 1:
            return f"Each group {next(iter(groups))}"
        return " ".join(f"{_named(some)} {how}" for how, some in groups.items())


def _named(groups: list[int]) -> str:
    """The subject of a sentence."""
    *others, last = (str(group + 1) for group in groups)
    return f"Groups {', '.join(others)} and {last} each" if others else f"Group {last}"
