import playground
from playground.paths import ASSETS


def test_a_typical_replay_is_small_enough_to_send(tmp_path):
    playground.load(ASSETS / "examples" / "chat.json").save(tmp_path / "chat.html")
    assert (tmp_path / "chat.html").stat().st_size < 2_000_000
