from hypothesis import given, settings
from hypothesis import strategies as st

from playground.engines.running.prefix_cache import PrefixCache
from playground.visitors import SHIPPED


def plan(cache, texts, last):
    return cache.plan(texts, last, ["ann"] * len(texts))


def test_what_sequences_share_is_computed_once():
    batch = plan(PrefixCache(10), [[1, 2, 3], [1, 2, 4], [1, 2, 3]], [1, 1, 2])
    assert batch.tokens.tolist() == [1, 2, 3, 4]
    assert batch.positions.tolist() == [0, 1, 2, 2]
    assert batch.wanted.tolist() == [2, 3, 1, 2]


def test_the_least_recently_used_text_loses_its_end_first():
    cache = PrefixCache(6)
    for ids in ([1, 1, 1], [2, 2, 2], [1, 1, 1], [3, 3]):
        plan(cache, [ids], [1])
    assert [len(cache.match([token] * 3, "ann")) for token in (1, 2, 3)] == [3, 1, 2]


def test_a_plan_stops_at_the_first_sequence_that_has_no_room():
    assert plan(PrefixCache(5), [[1, 1, 1], [1, 2], [3, 3], [1]], [1] * 4).sequences == 2


def test_undo_forgets_only_the_last_plans_tokens():
    cache = PrefixCache(10)
    plan(cache, [[1, 2]], [1])
    plan(cache, [[1, 2, 3], [4]], [2, 1])
    cache.undo()
    assert [len(cache.match(ids, "ann")) for ids in ([1, 2, 3], [4])] == [2, 0]


def test_two_visitors_in_one_pass_share_nothing_but_a_shipped_start():
    cache = PrefixCache(10)
    cache.plan([[1, 2]], [1], [SHIPPED])
    assert cache.plan([[1, 2, 3, 4]] * 3, [1] * 3, ["ann", "bob", "ann"]).tokens.tolist() == [3, 4, 3, 4]


_text = st.tuples(st.lists(st.integers(0, 2), min_size=1, max_size=8), st.sampled_from(["ann", "bob", SHIPPED]))
_texts = st.lists(_text, min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(_texts, st.integers(0, 8), st.booleans()), max_size=12))
def test_every_token_attends_to_exactly_its_own_prefix(calls):
    """A pool whose slots hold the prefix that they were computed from stands in for keys and values."""
    cache, pool = PrefixCache(12), {}
    for owned, rows, fails in calls:
        texts, visitors = zip(*owned, strict=True)
        last = [min(rows, len(ids)) for ids in texts]
        batch = cache.plan(texts, last, visitors)
        assert batch.sequences >= 1
        if fails:
            cache.undo()
            continue
        assert sum(span.count for span in batch.spans) == len(batch.tokens)
        for span in batch.spans:
            for row in range(span.start, span.start + span.count):
                position = batch.positions[row]
                assert span.slots[position] == batch.slots[row]
                before = [pool[slot] for slot in span.slots[:position]]
                prefix = (*(before[-1] if before else ()), batch.tokens[row])
                assert before == [prefix[: end + 1] for end in range(position)]
                pool[batch.slots[row]] = prefix
        taken = zip(texts[: batch.sequences], last, strict=False)
        expected = [tuple(ids[: end + 1]) for ids, count in taken for end in range(len(ids) - count, len(ids))]
        assert [pool[batch.slots[row]] for row in batch.wanted] == expected


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(_text, max_size=20))
def test_what_a_visitor_finds_cached_is_the_same_as_if_no_other_visitor_had_come(texts):
    shared, without_bob = PrefixCache(200), PrefixCache(200)
    for ids, visitor in texts:
        assert len(shared.match(ids, "ann")) == len(without_bob.match(ids, "ann"))
        for cache in [shared] if visitor == "bob" else [shared, without_bob]:
            cache.plan([ids], [1], [visitor])
