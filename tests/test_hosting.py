"""The repository is a valid Space, and the pages on models and hosting say what the code does."""

import inspect
import re
import tomllib
from dataclasses import fields
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from playground.engines.loading.catalogue import Catalogue
from playground.engines.loading.model_file import KEYS, read_model_file
from playground.paths import MODELS
from playground.settings import Settings, variable
from tests.engines.denoiser import Adapter

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]
REQUIRED = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}


def test_a_space_installs_what_the_package_needs_and_is_told_how_to_get_the_gpu_extras():
    lines = read("requirements.txt").splitlines()
    assert {Requirement(line) for line in lines if line and not line.startswith("#")} == set(REQUIRED.values())
    for extra in ("flashinfer", "gguf", "vllm"):
        assert all(f"# {line}" in lines for line in PROJECT["optional-dependencies"][extra])


def test_the_requirements_leave_room_for_what_a_space_pins():
    assert all(release in REQUIRED["torch"].specifier for release in ("2.8.0", "2.11.0"))  # ZeroGPU's range
    assert "2.12.5" in REQUIRED["pydantic"].specifier  # the newest that gradio[mcp] takes


def test_the_readme_opens_with_a_spaces_front_matter():
    nothing, front_matter, _ = read("README.md").split("---\n", 2)
    space = yaml.safe_load(front_matter)
    assert (nothing, space["sdk"], space["python_version"]) == ("", "gradio", "3.12")
    assert space["sdk_version"] in REQUIRED["gradio"].specifier
    assert len(space.get("short_description", "")) <= 60
    assert (ROOT / space["app_file"]).is_file()


def test_the_hosting_page_lists_every_setting_with_its_default():
    listed = dict(re.findall(r"^\| `(PLAYGROUND_\w+)` \| (.*?) \|", read("docs/hosting.md"), re.MULTILINE))
    assert listed == {variable(setting.name): str(setting.default) or "none" for setting in fields(Settings)}


def test_the_models_page_lists_every_model_and_every_key():
    page = read("docs/models.md")
    entries = Catalogue([MODELS]).entries.values()
    assert re.findall(r"^\| `([\w.-]+)` \|", page, re.MULTILINE) == [*(entry.name for entry in entries), *KEYS]
    assert all(f"| `{entry.name}` | {entry.kind} | {entry.source} |" in page for entry in entries)


def test_the_examples_on_the_models_page_are_real(tmp_path):
    page = read("docs/models.md")
    assert inspect.getsource(Adapter) in page
    (tmp_path / "weights").mkdir()
    kinds = []
    for example in re.findall(r"```toml\n(.*?)```", page, re.DOTALL):
        (file := tmp_path / "example.toml").write_text(example)
        kinds.append(read_model_file(file).kind)
    assert kinds == ["causal", "masked", "masked", "masked"]
