"""A teacher's own lesson, on a toy model, whose every text tries to be HTML."""

HOSTILE = "<img src=x onerror=hacked=1><i>y</i></script>"
TOY_LESSON = f"""
title = "{HOSTILE}"
tab = "sampler"
intro = "{HOSTILE}"
question = "{HOSTILE}"
options = ["{HOSTILE}", "No"]
answer = 1
explanation = "{HOSTILE}"
look = "{HOSTILE}"

[request]
kind = "sample"
table = "a: <i>y</i> 0.6, b 0.4\\n<i>y</i>: a 1\\nb: a 1"
prompt = "a"
preset = "greedy"
max_new_tokens = 4

[challenge]
task = "{HOSTILE}"
hint = "Begin with b."
may_change = ["prompt", "max_new_tokens", "no_repeat_ngram_size", "dry_base"]
solution = {{ prompt = "b", max_new_tokens = 6 }}
attempts = [{{ prompt = "<i>y</i>" }}]
praise = "Done in {{length}}."

[[challenge.goals]]
check = 'prompt == "b" and length == 6'
otherwise = "{HOSTILE}"
"""


def own_lessons(monkeypatch, folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    monkeypatch.setenv("PLAYGROUND_LESSONS_DIR", str(folder))
