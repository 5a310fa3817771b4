import json
import os
import subprocess
import sysconfig

from hypothesis import given
from hypothesis import strategies as st

import playground
from playground.cli import main
from playground.files.code import as_command, as_python
from playground.runs.requests import parse
from tests.traces import TOY, seeded

AWKWARD = 'it\'s "$HOME" `id` \\n ! * 中\nJSON\n'
TALK = [{"role": "user", "content": AWKWARD}]
REQUESTS = [
    {"kind": "sample", **TOY, "seed": 2**63 - 1, "force": {0: 4}, "stop": ["a b", "'"], "penalize_stop": True},
    {"kind": "sample", "model": "causal", "messages": TALK, "max_new_tokens": 2, "order": ["top_p", "top_k"]},
    {"kind": "sample", "model": "causal", "prompt": "--", "max_new_tokens": 2, "presence_penalty": -1e-5},
    {"kind": "sample", "model": "causal", "prompt": "\x00\t\r\x1b", "max_new_tokens": 2},
    {"kind": "distribution", "logits": [-1.5, 2], "watch": [], "logit_bias": {1: -2}},
    {"kind": "text", "model": "causal", "prompt": "", "text": AWKWARD},
    {"kind": "beam", **TOY, "early_stopping": False, "length_penalty": -1, "no_repeat_ngram_size": 2},
    {"kind": "infill", "model": "masked", "prefix": AWKWARD, "pins": {0: "cat", 1: 7}},
    {"kind": "continue", "model": "masked", "max_new_tokens": 2, "allow_eos": False},
    {"kind": "score", "model": "causal", "conversations": [TALK], "candidates": ["-1", " - a"]},
    {"kind": "compare", "runs": {"it's": {"kind": "sample", **TOY}}, "sweep": {"field": "top_k", "values": [1, 2]}},
]


def through_a_shell(command):
    """The arguments and the standard input that a real shell gives the command."""
    script = f"playground() {{ printf '%s\\0' \"$@\"; cat; }}\n{command}"
    *arguments, piped = subprocess.check_output(["sh", "-c", script], stdin=subprocess.DEVNULL).split(b"\0")
    return list(map(os.fsdecode, arguments)), piped


def test_both_forms_repeat_the_run(host, capsys, tmp_path):
    host.offer("causal", "llama")
    host.offer("masked", "bert")
    for request in REQUESTS:
        trace, scope = playground.run(request), {}
        exec(as_python(trace.request), scope)
        assert scope["trace"].request == trace.request
        assert capsys.readouterr().out

        arguments, piped = through_a_shell(as_command(trace.request))
        (tmp_path / "piped").write_bytes(piped)
        assert main(["run", str(tmp_path / "piped")] if piped else [*arguments, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["request"] == trace.to_dict()["request"]


def test_the_command_runs_as_it_is_shown():
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = as_command({"kind": "sample", "preset": "greedy", **TOY})
    assert subprocess.check_output(["sh", "-c", command], env=os.environ | {"PATH": path}) == b"The nice day\n"


def test_defaults_are_left_out():
    request = parse({"kind": "sample", "model": "gpt2", "prompt": "Hi there", "preset": "raw", "top_k": 5})
    assert as_command(request) == "playground sample --model gpt2 --prompt 'Hi there' --preset raw --top-k 5"
    assert 'playground.run({"kind": "beam", "prompt": "Hi"})' in as_python(parse({"kind": "beam", "prompt": "Hi"}))


def test_a_field_stays_if_its_preset_would_change_it():
    assert as_command({"kind": "sample", "temperature": 1}) == "playground sample --temperature 1.0"


@seeded
@given(st.text())
def test_any_prompt_is_quoted_as_python(prompt):
    call = as_python({"kind": "beam", "prompt": prompt}).partition("playground.run")[2].rpartition("\nfor output")[0]
    assert eval(call) == {"kind": "beam", "prompt": prompt}


def test_a_comparisons_code_prints_each_text(capsys):
    runs = {"greedy": {"kind": "sample", "table": "a: b 1\nb: c 1", "prompt": "a"}}
    exec(as_python({"kind": "compare", "runs": runs}), {})
    assert "greedy:  b c\n" in capsys.readouterr().out
