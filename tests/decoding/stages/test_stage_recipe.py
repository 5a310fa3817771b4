"""The recipe for a built-in stage in docs/architecture.md: one file, and nothing else to edit."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
RECIPE = re.compile(r"\*\*A stage\.\*\*.*?This is `(\S+)`:\s+```python\n(.*?)```", re.DOTALL)

# A fresh process, which looks for stages in a second folder too.
USE_IT = """
import json, sys
import playground.decoding.stages
playground.decoding.stages.__path__.append(sys.argv[1])
import playground
from playground.cli import main
from playground.runs.requests import parse
from playground.ui.stage_cards import stage_cards

request = {"kind": "distribution", "probs": [0.5, 0.3, 0.15, 0.05], "preset": "raw", "top_p": 0.99, "min_p": 0.01}
try:
    parse(request | {"top_a": 2})
except playground.PlaygroundError as error:
    refusal = str(error)
flags = "--probs 0.5 0.3 0.15 0.05 --preset raw --top-p 0.99 --min-p 0.01 --top-a 0.8".split()
assert main(["distribution", *flags, "--json"]) == 0
off = playground.run(request).steps[0].choice
print(json.dumps({"refusal": refusal, "cards": stage_cards(), "off": [row.stage for row in off.funnel]}))
"""


def test_the_recipes_file_is_all_that_requests_flags_the_funnel_and_the_page_need(tmp_path):
    name, code = RECIPE.search((ROOT / "docs/architecture.md").read_text("utf-8")).groups()
    (tmp_path / name).write_text(code, "utf-8")
    printed = subprocess.check_output([sys.executable, "-c", USE_IT, tmp_path], cwd=ROOT, text=True)
    trace, seen = map(json.loads, printed.splitlines())
    choice = trace["steps"][0]["choice"]

    # The line is 0.8 x 0.5 x 0.5 = 20%.
    assert [token["removed_by"] for token in choice["leaders"]] == [None, None, "top_a", "top_a"]
    assert [row["stage"] for row in choice["funnel"]] == ["min_p", "top_a", "top_p"]
    assert "a token needs 20%" in choice["funnel"][1]["reason"]
    assert seen["off"] == ["min_p", "top_p"]
    assert re.search("top.a.*1", seen["refusal"], re.IGNORECASE)
    [card] = [card for card in seen["cards"] if card["name"] == "top_a"]
    assert [(knob["name"], knob["on"], knob["slider"]) for knob in card["knobs"]] == [("top_a", 0.2, [0, 1, 0.01])]
