"""Why a denoiser filled one position first, checked by pinning what it had filled and asking again."""

import random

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
