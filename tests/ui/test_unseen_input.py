"""What a visitor cannot see does not decide a result."""

from playwright.sync_api import expect


def test_pasted_answers_are_trimmed_and_choose_shows_its_stop_strings(revisit):
    choose = revisit("choose")
    expect(choose.control("stop")).to_be_visible()
    expect(choose.control("stop")).to_have_value("\\n")
    choose.source("Paste texts", "pool").set(texts="Ottawa \nNew\u00a0York\u200b\nOslo␣").run("Choose")
    assert choose.trace()["request"]["texts"] == ["Ottawa", "New York", "Oslo "]
    rank = choose.tab("rank").set(candidates="Yes \n No").run("Rank the answers")
    assert rank.trace()["request"]["candidates"] == ["Yes", "No"]
