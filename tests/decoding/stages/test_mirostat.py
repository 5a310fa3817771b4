import math

import pytest
import torch

from playground.decoding.sampler import Sampler
from playground.decoding.stages.mirostat import Mirostat
from playground.decoding.stages.stage import History
from tests.fakes import Babbler, noise
from tests.runs.service.asking import answer, ask

TABLE = "<start>: a 0.5, b 0.25, c 0.125, d 0.125\n" + "".join(
    f"{word}: a 0.5, b 0.25, c 0.125, d 0.125\n" for word in "abcd"
)


def kept(stage, probs):
    return int(stage(torch.tensor([probs]).log(), [History([])]).isfinite().sum())


def mu_of(step):
    return step.choice.notes["mirostat"].state["mirostat_mu"]


@pytest.mark.parametrize(("mu", "count"), [(-1, 1), (0.5, 1), (1.99, 1), (2, 2), (2.99, 2), (3, 4), (500, 4)])
def test_version_2_keeps_what_is_no_more_surprising_than_mu_and_always_the_best(mu, count):
    assert kept(Mirostat(2, mirostat_mu=mu), [0.5, 0.25, 0.125, 0.125]) == count


@pytest.mark.parametrize("seed", range(20))
def test_version_1_keeps_the_k_of_the_papers_formula(seed):
    probs, mu = torch.tensor(noise(300, seed)).softmax(-1).sort(descending=True).values.tolist(), 2 + seed / 4
    t = [math.log((i + 1) / i) for i in range(1, 100)]
    z = sum(t[i] * math.log(probs[i] / probs[i + 1]) for i in range(99)) / sum(x * x for x in t)
    k = ((z - 1) * 2**mu / (1 - 300 ** (1 - z))) ** (1 / z)
    assert kept(Mirostat(1, mirostat_mu=mu), probs) == min(300, max(1, math.floor(k)))


def test_version_1_on_exactly_zipfs_law_on_equal_probabilities_and_at_a_huge_mu():
    zipf = [1 / rank for rank in range(1, 201)]
    assert kept(Mirostat(1, mirostat_mu=6), zipf) == math.floor(2**6 / math.log(200))
    assert kept(Mirostat(1, mirostat_mu=0), [0.25] * 4) == 4
    assert kept(Mirostat(1, mirostat_mu=1e6), zipf) == 200


def test_mu_follows_a_hand_worked_run_with_a_forced_token_that_it_had_removed():
    """mu 2 keeps a and b, so b has 1/3. Then mu 1.71 keeps a alone, and the forced d counts at the model's 1/8."""
    knobs = {"mirostat": 2, "mirostat_tau": 1, "mirostat_eta": 0.5}
    toy = {"table": TABLE, "prompt": "a", "preset": "raw"}
    ids = {it.text.strip(): it.id for it in ask("distribution", **toy).steps[0].choice.leaders}
    trace = ask("sample", **toy, max_new_tokens=3, force={0: ids["b"], 1: ids["d"]}, **knobs)
    second = 2 - 0.5 * (math.log2(3) - 1)
    assert [mu_of(step) for step in trace.steps] == pytest.approx([2, second, second - 0.5 * (3 - 1)])


def test_each_text_of_a_run_steers_by_itself_and_a_recorded_mu_explains_its_step():
    knobs = {"table": TABLE, "preset": "raw", "mirostat": 2, "mirostat_tau": 1.2, "mirostat_eta": 0.5}
    together = ask("sample", prompt="a", n=3, seed=4, max_new_tokens=12, **knobs)
    alone = ask("sample", prompt="a", seed=4, max_new_tokens=12, **knobs)
    assert [mu_of(it) for it in together.steps if it.sequence == 0] == [mu_of(it) for it in alone.steps]
    counts = [answer("distribution", prompt="a", mirostat_mu=mu_of(it), **knobs).kept for it in alone.steps]
    assert counts == [it.choice.funnel[-1].kept for it in alone.steps]
    assert len(set(counts)) > 1


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("tau", [2, 4])
def test_a_long_text_is_as_surprising_as_tau_on_average(version, tau):
    model, sampler, surprises = Babbler(200), Sampler([Mirostat(version, tau)], str), []
    for step in range(300):
        [choice] = sampler.choose(model.logits([[step]]), [History([0] * step)])
        surprises.append(-math.log2(choice.token.final))
    assert sum(surprises[100:]) / 200 == pytest.approx(tau, abs=0.25)
