import pytest

from playground.lessons import lesson_cards


@pytest.fixture(autouse=True)
def _hosts_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_LESSONS_DIR", str(tmp_path))


def test_a_hosts_lesson_joins_the_others_by_its_file_name(weather):
    weather(name="01a-weather")
    card = lesson_cards()[1]
    assert (card.id, card.options[card.answer], card.kind) == ("01a-weather", "Three", "distribution")
    assert (card.request["top_p"], card.request["seed"]) == (0.8, 42)


def test_a_hosts_lesson_replaces_a_shipped_one_of_the_same_name(weather):
    weather(name="01-tokens")
    assert [card.title for card in lesson_cards() if card.id == "01-tokens"] == ["Weather"]


def test_a_lesson_joins_the_class_before_it_unless_it_names_its_own(weather):
    for name in ("00-first", "08a-among", "zz-last"):
        weather(name=name)
    weather(("tab =", 'topic = "Mine"\ntab ='), name="yy-own")
    topics = {card.id: card.topic for card in lesson_cards()}
    assert topics["00-first"] == topics["01-tokens"] != topics["08-beam-search"] == topics["08a-among"]
    assert topics["yy-own"] == topics["zz-last"] == "Mine"


def test_a_challenge_may_judge_another_kind_of_run_than_the_lesson_loads(weather):
    weather(("top_p = 0.8", "top_p = 0.8\ndraws = 10"), ("[challenge]", '[challenge]\nkind = "sample"'))
    card = lesson_cards()[-1]
    assert (card.id, card.request["kind"], card.kind) == ("weather", "distribution", "sample")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"Weather"', '"Weather', "is not valid TOML"),
        ('look = "The bars."', "", "look is missing"),
        ("hint =", "hnit =", "Did you mean hint?"),
        ("answer = 2", "answer = 0", "from 1 to 2"),
        ("answer = 2", "answer = 3", "from 1 to 2"),
        ('"sampler"', '"beam"', "request: kind must be beam or search on the beam tab"),
        ("top_p = 0.8", "top_p = 8", "request: top_p must be at most 1"),
        ("[challenge]", '[challenge]\nkind = "beam"', "challenge: kind must be sample or distribution or weigh"),
        ('["top_p"]', '["topp"]', "may_change: a distribution request has no topp. Did you mean top_p?"),
        ("top_p = 0.4", "top_p = -1", "challenge: solution: top_p must be at least 0"),
        ("{kept} are", "{kpet} are", "Did you mean kept?"),
        ("given = { top_p = 0.6 }", 'without = ["topp"]', "claim 5: without: request has no topp. Did you mean top_p?"),
        ('check = "kept == 3"', "", "claim 3: it checks nothing"),
    ],
)
def test_a_broken_file_is_named_in_the_log_and_the_others_load(weather, caplog, old, new, fault):
    weather((old, new), name="broken")
    weather(name="sound")
    names = [card.id for card in lesson_cards()]
    assert {"01-tokens", "sound"} <= set(names)
    assert "broken" not in names
    [message] = caplog.messages
    assert "broken.toml: " in message
    assert fault in message


def test_a_file_in_another_encoding_is_named_in_the_log(weather, caplog):
    path = weather()
    path.write_text(path.read_text(encoding="utf-8"), encoding="cp1252")
    assert "weather" not in [card.id for card in lesson_cards()]
    assert "weather.toml: is not valid TOML in UTF-8" in caplog.text


def test_a_missing_folder_is_named_in_the_log(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PLAYGROUND_LESSONS_DIR", str(tmp_path / "nowhere"))
    assert lesson_cards()
    assert "PLAYGROUND_LESSONS_DIR: nowhere is not a folder." in caplog.messages
