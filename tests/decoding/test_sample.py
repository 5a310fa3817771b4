import random

import pytest

from playground.decoding.sample import SampleSettings, sample
from playground.decoding.sampler import Sampler
from playground.decoding.stages.registry import stages_of
from playground.runs.requests import Knobs
from tests import definitions as plain
from tests.fakes import Babbler, Letters

PROMPT, STOP = [4, 1, 5], frozenset({1})


def slow_sample(model, knobs, seed, sequence, force):
    ids = []
    while len(ids) < 8 and STOP.isdisjoint(ids):
        text, dice = [*PROMPT, *ids], (seed, sequence, len(ids))
        stages = [(None, model.row(text)), *plain.chain(knobs, model.row(text), text, len(PROMPT), STOP, dice)]
        ids.append(force.get(len(ids), plain.draw(plain.softmax(stages[-1][1]), plain.die(*dice))))
    return ids


@pytest.mark.parametrize("force", [{}, {2: 7}, {3: 1}], ids=["free", "forced", "forced to stop"])
def test_sampling_equals_a_slow_loop(force):
    for seed in [*range(25), 2**63 - 1]:
        model, knobs = Babbler(12, seed), Knobs(**plain.random_knobs(random.Random(seed), 12))
        sampler = Sampler(stages_of(knobs, stop_ids=STOP), Letters().label, STOP)
        steps = list(sample(model, Letters(), PROMPT, sampler, SampleSettings(8, 3, seed, force=force)))
        for sequence in range(3):
            own, ids = (
                [step for step in steps if step.sequence == sequence],
                slow_sample(model, knobs, seed, sequence, force),
            )
            assert [step.choice.token.id for step in own] == ids
            assert "".join(step.text for step in own) == Letters().decode([token for token in ids if token != 1])
            assert [step.finish_reason for step in own] == [None] * (len(ids) - 1) + ["stop" if 1 in ids else "length"]
            assert [step.step for step in own if step.choice.forced] == [step for step in force if step < len(ids)]
        assert sum(map(len, model.calls)) == len(steps)
