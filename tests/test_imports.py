"""No files import each other in a circle. An import inside a function, or for types alone, counts too."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def python_imports(root: Path, *packages: str) -> dict[str, set[str]]:
    files = [file for package in packages for file in (root / package).rglob("*.py")]
    modules = {".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file for file in files}
    graph = {module: set() for module in modules}
    for module, file in modules.items():
        folder = file.relative_to(root).parent.parts
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                above = folder[: len(folder) - node.level + 1] if node.level else ()
                source = ".".join(filter(None, [*above, node.module]))
                names = [f"{source}.{alias.name}" for alias in node.names]
                graph[module] |= {name if name in modules else source for name in names}
    return graph


def script_imports(folder: Path) -> dict[Path, set[Path]]:
    imported = re.compile(r'^(?:import |export |\} )(?:[^"\n]*from )?"(\.[^"]+)"', re.MULTILINE)
    return {
        file.resolve(): {(file.parent / name).resolve() for name in imported.findall(file.read_text(encoding="utf-8"))}
        for file in folder.rglob("*.js")
    }


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_python_files_import_each_other_in_a_circle():
    graph = python_imports(ROOT, "playground", "benchmarks", "scripts")
    assert "playground.runs.trace" in graph["playground.files.traces"]
    assert circle(graph) == []


def test_no_scripts_import_each_other_in_a_circle():
    graph = script_imports(ROOT / "assets/js")
    assert (ROOT / "assets/js/dom.js").resolve() in graph[(ROOT / "assets/js/chart.js").resolve()]
    assert circle(graph) == []


@pytest.mark.parametrize(
    "way_back",
    ["import toy.a", "from toy import a", "from .a import x", "def f():\n    from toy.a import x", "from . import a"],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, way_back):
    (tmp_path / "toy").mkdir()
    for name, source in {"__init__": "", "a": "from toy.b import y", "b": way_back}.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    assert set(circle(python_imports(tmp_path, "toy"))) == {"toy.a", "toy.b"}
