"""The counts that the lesson on the key-value cache gives, against the tokens that the engine really computes."""

import pytest

import playground
from playground.engines.loading.registry import registry
from playground.engines.running.prefix_cache import PrefixCache
from playground.lessons.measures import with_cache, without_cache


@pytest.mark.parametrize(("prompt", "limit"), [("a", 1), ("Once upon a time", 7)])
@pytest.mark.parametrize("measure", [with_cache, without_cache])
def test_a_count_is_that_of_the_tokens_in_the_engines_passes(host, monkeypatch, measure, prompt, limit):
    host.offer("tiny", "llama")
    request = {"kind": "sample", "model": "tiny", "prompt": prompt, "preset": "greedy", "max_new_tokens": limit}
    playground.run(request)  # loading a model makes passes of its own
    [loaded] = registry().resident()
    loaded.model.forget()
    computed, plan = [], PrefixCache.plan

    def counting(cache, *arguments):
        if measure is without_cache:
            cache.clear()
        batch = plan(cache, *arguments)
        computed.append(len(batch.tokens))
        return batch

    monkeypatch.setattr(PrefixCache, "plan", counting)
    trace = playground.run(request)
    assert len(computed) == limit
    assert measure(trace) == sum(computed)
