"""The recipe for a new kind in docs/architecture.md, and the parts that every kind must have."""

import inspect
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import pytest

import playground
from playground.cli import COMMANDS, main
from playground.cli.fields import guides
from playground.files.code import as_python
from playground.files.links import Tab, make_link, read_link
from playground.paths import ASSETS
from playground.runs import kinds
from playground.runs.registry import KINDS, Kind, discover
from playground.runs.requests import Request
from playground.runs.service.job import Job
from playground.runs.trace import Trace

ROOT = Path(__file__).parents[3]
RECIPE = re.search(r"\*\*A kind\.\*\*.*?(?=\n\*\*|\n#)", (ROOT / "docs/architecture.md").read_text("utf-8"), re.DOTALL)[
    0
]
VIEWS = (ASSETS / "js/views/index.js").read_text("utf-8")


def missing_parts(kind: Kind, views: str = VIEWS) -> Iterator[str]:
    for part, base in (("request", Request), ("trace", Trace), ("job", Job), ("charts", None), ("tabs", None)):
        try:
            found = getattr(kind, part)
        except (ImportError, AttributeError):
            found = None
        if not found or (base and not issubclass(found, base)):
            yield part
        elif inspect.isabstract(found):
            yield from (f"{part}.{method}" for method in found.__abstractmethods__)
    if not re.search(rf"^  {kind.name}: \[\w+View, ", views, re.MULTILINE):
        yield "view"


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_kind_has_all_its_parts(kind):
    assert list(missing_parts(kind)) == []
    assert kind.request.model_fields["kind"].default == kind.name
    assert kind.trace.model_fields["request"].annotation is kind.request
    assert set(kind.tabs) <= set(get_args(Tab))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The recipe's first step, for a kind called `census`. Python looks for kinds in a second place meanwhile."""
    source, word, title = re.search(r"Copy `(\S+)`.*?replace\s+`(\w+)`\s+and\s+`(\w+)`", RECIPE, re.DOTALL).groups()
    copy = shutil.copytree(ROOT / source, tmp_path / "kinds/census", ignore=shutil.ignore_patterns("__pycache__"))
    for file in copy.iterdir():
        file.write_text(file.read_text("utf-8").replace(word, "census").replace(title, "Census"), "utf-8")
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(copy.parent)])
    yield copy
    for name in [name for name in sys.modules if name.startswith("playground.runs.kinds.census")]:
        del sys.modules[name]


def test_the_recipe_names_every_file_of_a_kind(folder):
    assert {file.name for file in folder.iterdir()} <= set(re.findall(r"`(\w+\.py)`", RECIPE))


def test_a_new_folder_is_all_that_python_the_command_line_links_and_stored_traces_need(
    folder, small, tmp_path, monkeypatch, capsys
):
    kind = discover()["census"]
    monkeypatch.setitem(KINDS, "census", kind)
    monkeypatch.setitem(COMMANDS, "census", ("single", kind.summary))  # as a fresh process builds it from KINDS
    assert list(missing_parts(kind)) == ["view"]

    playground.run({"kind": "census", "text": "abc"}).save(tmp_path / "trace.json")
    trace = playground.load(tmp_path / "trace.json")
    assert (type(trace).__name__, len(trace.steps), len(trace.to_csv().splitlines())) == ("CensusTrace", 3, 4)
    assert trace.figures()
    assert read_link(make_link({"tab": "sampler", "request": trace.request})).request == trace.request
    assert "text" in [field.name for field in guides("census")]

    assert main(["census", "--text", "abc"]) == 0
    exec(as_python(trace.request), {})
    assert capsys.readouterr().out.count(trace.outputs[0].verdict) == 2
    with pytest.raises(playground.PlaygroundError, match="over the limit"):
        playground.run({"kind": "census", "text": "a" * 100_001})


@pytest.mark.parametrize(
    ("file", "words", "part"),
    [
        ("__init__.py", "TABS", "tabs"),
        ("request.py", "def check_limits", "request.check_limits"),
        ("request.py", "def workload", "request.workload"),
        ("job.py", "class CensusJob", "job"),
        ("job.py", "def outputs", "job.outputs"),
        ("trace.py", "def check", "trace.check"),
        ("trace.py", "def table", "trace.table"),
        ("trace.py", "def digest", "trace.digest"),
        ("charts.py", "CHARTS", "charts"),
    ],
)
def test_a_missing_part_is_noticed(folder, file, words, part):
    (folder / file).write_text((folder / file).read_text("utf-8").replace(words, words + "_gone"), "utf-8")
    assert list(missing_parts(discover()["census"], views="  census: [CensusView, ")) == [part]
