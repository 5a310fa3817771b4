import json
import random

from playground.ui.feed import Feed


def test_a_reader_who_confirms_late_and_misses_updates_still_gets_every_line_once():
    dice, feed, read = random.Random(0), Feed("run"), []
    for number in range(300):
        feed.add(f"{number}\n")
        if dice.random() < 0.3 or number == 299:
            head, *kept = map(json.loads, feed.text.splitlines())
            read += kept[len(read) - head["dropped"] :]
        feed.confirm(len(read) - dice.randrange(5))
    assert read == list(range(300))
    assert len(feed.text.splitlines()) <= 5


def test_confirming_more_than_was_written_drops_only_what_was():
    feed = Feed("run")
    feed.add("1\n")
    feed.confirm(10**30)
    feed.add("2\n")
    assert feed.text == '{"run":"run","dropped":1}\n2\n'
