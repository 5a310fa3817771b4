import os
import subprocess
import sysconfig

import pytest
from hypothesis import given
from hypothesis import strategies as st

import playground
from playground.cli import main
from playground.files.code import as_command, as_python
from playground.runs.requests import parse
from playground.runs.requests.parsing import validate
from tests.traces import TOY, seeded


def test_the_command_runs_as_it_is_shown():
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = as_command(parse({"kind": "sample", "preset": "greedy", **TOY}))
    assert subprocess.check_output(["sh", "-c", command], env=os.environ | {"PATH": path}) == b"The nice day\n"


def test_defaults_are_left_out():
    request = parse({"kind": "sample", "model": "gpt2", "prompt": "Hi there", "preset": "raw", "top_k": 5})
    assert as_command(request) == "playground sample --model gpt2 --prompt 'Hi there' --preset raw --top-k 5"
    assert 'playground.run({"kind": "beam", "prompt": "Hi"})' in as_python(parse({"kind": "beam", "prompt": "Hi"}))


def test_a_field_stays_if_its_preset_would_change_it():
    assert as_command(parse({"kind": "sample", "temperature": 1})) == "playground sample --temperature 1.0"


@seeded
@given(st.text())
def test_any_prompt_is_quoted_as_python(prompt):
    call = (
        as_python(validate({"kind": "beam", "prompt": prompt}))
        .partition("playground.run")[2]
        .rpartition("\nfor output")[0]
    )
    assert eval(call) == {"kind": "beam", "prompt": prompt}


def test_a_comparisons_code_prints_each_text(capsys):
    runs = {"greedy": {"kind": "sample", "table": "a: b 1\nb: c 1", "prompt": "a"}}
    exec(as_python(parse({"kind": "compare", "runs": runs})), {})
    assert "greedy:  b c\n" in capsys.readouterr().out


def test_a_users_own_stage_travels_as_json_since_its_flag_names_a_file():
    command = as_command(validate({"kind": "sample", "stages": {"top_a": {"a": 0.3}}}))
    assert command.splitlines()[:2] == [
        "playground run - <<'JSON'",
        '{"kind": "sample", "stages": {"top_a": {"a": 0.3}}}',
    ]


@pytest.mark.parametrize("steps", [-1, 1.5, "many"])
def test_stop_after_must_count_steps(steps, capsys):
    with pytest.raises(playground.PlaygroundError, match="stop_after must be a whole number"):
        playground.run({"kind": "sample", **TOY}, stop_after=steps)
    assert main(["sample", f"--stop-after={steps}"]) == 2
    assert "--stop-after: give a whole number" in capsys.readouterr().err
