"""A request may name a second model, by the field that holds it."""

import pytest

from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.needs import ModelRole
from playground.runs.service import gpu_time
from playground.runs.service.caller import Caller
from playground.runs.service.models import load_models
from tests.traces import TOY


class WithSecond(SampleRequest):
    second_model: str

    def models(self):
        return super().models() | {"second_model": ModelRole(self.second_model, shares_vocabulary=True)}


def test_each_role_gets_its_own_model_and_its_own_count_of_passes(small):
    small.offer("relative", "qwen3")
    with load_models(WithSecond(prompt="the", second_model="relative"), Caller()) as models:
        assert {role: it.name for role, it in models.items()} == {"model": "writer", "second_model": "relative"}
        models["second_model"].model.logits([[1, 2]])
        assert [it.model.passes for it in models.values()] == [0, 1]


@pytest.mark.parametrize("first", [{"prompt": "the"}, TOY], ids=["same size", "toy"])
def test_two_models_must_share_a_vocabulary(small, first):
    small.offer("stranger", "gemma3")
    request = WithSecond(second_model="stranger", **first)
    with pytest.raises(PlaygroundError, match=r"^second_model: .*must share a vocabulary"):
        load_models(request, Caller()).__enter__()


def test_a_visitor_cannot_name_a_second_model_from_outside_the_catalogue(small):
    request = WithSecond(prompt="the", second_model=str(small.folder / "writer"))
    with load_models(request, Caller(trusted=True)) as models:
        assert len(models) == 2
    with pytest.raises(PlaygroundError, match=r"^second_model: "):
        load_models(request, Caller()).__enter__()


def test_a_borrowed_gpu_is_reserved_for_both_models():
    fields = {"prompt": "the", "max_new_tokens": 200}
    one, two = SampleRequest(**fields), WithSecond(second_model="other", **fields)
    assert gpu_time.run_limits(two, {})[0] >= gpu_time.run_limits(one, {})[0] + 200 * gpu_time.PASS_SECONDS
    assert ("other", "sample") in gpu_time.uses(two)
