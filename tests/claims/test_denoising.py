"""Why a denoiser filled one position first, checked by pinning what it had filled and asking again."""

import math
import random
import re

import pytest

from tests.runs.service.asking import ask

MEASURES = {
    "confidence": lambda it: it.confidence,
    "adaptive": lambda it: it.confidence,
    "margin": lambda it: it.leaders[0].p - it.leaders[1].p,
    "entropy": lambda it: -it.entropy,
    "left_to_right": lambda it: -it.position,
}


def test_the_positions_that_are_filled_first_lead_on_the_measure_that_is_named(small):
    """ "Committed: its confidence of 41% ranks 1 of 5, and this step has to fill 2." "Not yet: …" """
    for seed, policy in enumerate([*MEASURES] * 2):
        dice = random.Random(seed)
        request = {"prefix": "the cat", "suffix": "sat", "missing_tokens": 5, "policy": policy, "temperature": 0}
        request |= {"steps": dice.randint(2, 5), "threshold": dice.choice([0.01, 0.05, 0.9])}
        pins = {}
        for step in ask("infill", **request).steps:
            afresh = ask("infill", **request, pins=pins).steps[0].cells
            assert [it.confidence for it in afresh] == pytest.approx([it.confidence for it in step.cells], rel=1e-4)
            ranked = sorted(step.cells, key=MEASURES[policy], reverse=True)
            for rank, cell in enumerate(ranked, 1):
                sure = policy == "adaptive" and cell.confidence >= request["threshold"]
                assert f"ranks {rank} of {len(ranked)}, and this step has to fill {step.quota}" in cell.why
                assert cell.why.startswith("Committed") == cell.committed == (rank <= step.quota or sure)
            pins |= {it.position: it.id for it in step.cells if it.committed}
        assert len(pins) == 5


def numbers(sentence):
    return [float(it) for it in re.findall(r"\d+(?:\.\d+)?", sentence)]


@pytest.mark.parametrize("policy", ["threshold", "entropy_bound", "ancestral"])
def test_the_numbers_in_a_reason_are_the_cells_and_decide_as_it_says(policy):
    """ "… reaches the threshold", "… which is over the bound", "Its die gave 35%, which is under that." """
    fates = set()
    for seed in range(6):
        knobs = {"threshold": 0.45, "entropy_bound": 1.5, "remask": 0.3, "steps": 9, "temperature": 1, "seed": seed}
        for step in ask("infill", texts="sudoku", policy=policy, **knobs).steps:
            for cell in step.cells:
                assert cell.why.startswith("Committed") == cell.committed
                assert ("The first is always filled" in cell.why) <= (cell.rank == 1 and cell.committed)
                fates.add(cell.committed)
                if policy == "threshold":
                    assert numbers(cell.why)[:2] == pytest.approx([100 * cell.confidence, 45], abs=0.06)
                    assert ("reaches" in cell.why) == (cell.confidence >= 0.45) != ("is under" in cell.why)
                elif policy == "ancestral":
                    chance, die = numbers(cell.why)
                    assert ("not under" not in cell.why) == cell.committed == (die < chance) or die == chance
                elif cell.rank > 1:
                    before = math.log(2) * sum(it.entropy for it in step.cells if it.rank < cell.rank)
                    expected = [math.log(2) * cell.entropy, cell.rank, len(step.cells), before, 1.5]
                    assert numbers(cell.why) == pytest.approx(expected, abs=1e-3)
                    assert ("within" in cell.why) == (before <= 1.5) == cell.committed
            for lost in step.remasked:
                chance, die = numbers(lost.why)
                assert die <= chance == pytest.approx(100 * min(0.3, (8 - step.step) / step.step), abs=0.06)
                fates.add("masked again")
    assert len(fates) == 2 + (policy == "ancestral")
