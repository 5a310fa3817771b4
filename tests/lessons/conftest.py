from pathlib import Path

import pytest

# A lesson on a model small enough to work out by hand: top-p 0.8 keeps sun (0.5), rain (0.25) and snow (0.15).
WEATHER = """
title = "Weather"
tab = "sampler"
intro = "The favourite is “sun”, with 50%."
question = "How many tokens does Top-p 0.8 keep?"
options = ["All 4", "Three"]
answer = 2
explanation = "It keeps 3. Top-p 0.6 keeps 2."
look = "The bars."

[request]
kind = "distribution"
table = "Today: sun 0.5, rain 0.25, snow 0.15, fog 0.1"
prompt = "Today"
preset = "raw"
top_p = 0.8

[challenge]
task = "Keep just 1 token."
hint = "Go lower."
may_change = ["top_p"]
solution = { top_p = 0.4 }
praise = "Top-p {top_p} keeps one."

[[challenge.goals]]
check = "top_p > 0"
otherwise = "Zero is too easy."

[[challenge.goals]]
check = "kept == 1"
otherwise = "{kept} are left."

[[claims]]
says = "is “sun”, with {best_p}"
check = '"sun" in best'

[[claims]]
says = "does Top-p {top_p} keep"

[[claims]]
says = "Three"
check = "kept == 3"

[[claims]]
says = "It keeps {kept}"

[[claims]]
says = "Top-p {top_p} keeps {kept}"
given = { top_p = 0.6 }
"""


@pytest.fixture
def weather(tmp_path):
    """Writes the lesson above, with each (old, new) replacement made."""

    def write(*edits: tuple[str, str], name: str = "weather") -> Path:
        text = WEATHER
        for old, new in edits:
            assert old in text
            text = text.replace(old, new, 1)
        (path := tmp_path / f"{name}.toml").write_text(text, encoding="utf-8")
        return path

    return write
