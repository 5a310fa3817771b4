import pytest

import playground
from playground.files.links import fingerprint
from playground.paths import ASSETS
from playground.ui.openers import TABS
from playground.ui.tabs.evaluate import TOOLS


def numbers(value):
    if isinstance(value, dict):
        return [number for key in sorted(value.keys() - {"latency_ms"}) for number in numbers(value[key])]
    if isinstance(value, list):
        return [number for item in value for number in numbers(item)]
    return [value] if isinstance(value, int | float) else []


MANY_TEXTS = ("accuracy",)


@pytest.mark.parametrize("tab", [tab for tab in (*TABS, *TOOLS) if tab not in MANY_TEXTS])
def test_a_recorded_example_is_what_the_model_gives_today(tab):
    recorded = playground.load(ASSETS / "examples" / f"{tab}.json")
    again = playground.run(recorded.request)
    assert fingerprint(again) == fingerprint(recorded)
    assert numbers(again.to_dict()["steps"]) == pytest.approx(numbers(recorded.to_dict()["steps"]), abs=1e-3)


@pytest.mark.parametrize("tab", MANY_TEXTS)
def test_a_recorded_example_of_many_texts_differs_only_where_rounding_moves_a_dart(tab):
    """Of hundreds of darts with no cut, a few land on slices that are thinner than two processors' difference."""
    recorded = playground.load(ASSETS / "examples" / f"{tab}.json")
    steps = zip(playground.run(recorded.request).to_dict()["steps"], recorded.to_dict()["steps"], strict=True)
    differing = [now["label"] for now, then in steps if numbers(now) != pytest.approx(numbers(then), abs=1e-3)]
    assert set(differing) <= {"my knobs", "vote of 5"}
    assert len(differing) <= len(recorded.steps) / 4
