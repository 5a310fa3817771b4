import json
import re

import pytest
from jsonschema import Draft202012Validator

import playground
from playground.runs.registry import KINDS
from scripts.reference import DOCS, api_page, trace_schema
from tests import traces
from tests.traces import changed, stored

PAGE = (DOCS / "api.md").read_text(encoding="utf-8")
SCHEMA = Draft202012Validator(json.loads((DOCS / "trace.schema.json").read_bytes()))


def test_the_reference_and_the_schema_are_current():
    stale = "run: python -m scripts.reference"
    assert api_page() == PAGE, stale
    assert json.loads(trace_schema()) == SCHEMA.schema, stale
    Draft202012Validator.check_schema(SCHEMA.schema)


@pytest.mark.parametrize("name", KINDS)
def test_every_kinds_request_type_is_exported(name):
    request = KINDS[name].request
    assert request.__name__ in playground.__all__
    assert getattr(playground, request.__name__) is request


def test_the_page_names_every_export_field_and_figure():
    fields = {name for kind in KINDS.values() for name in kind.request.model_fields}
    figures = {name for kind in KINDS.values() for name in kind.charts}
    assert {*playground.__all__, *fields, *figures} <= set(re.findall(r"`(\w+)", PAGE))


@pytest.mark.parametrize("kind", traces.KINDS)
def test_a_frozen_trace_and_a_fresh_run_of_it_fit_the_schema(kind):
    SCHEMA.validate(stored(kind))
    SCHEMA.validate(playground.run(stored(kind)["request"]).to_dict())


def test_the_schema_allows_what_the_reader_allows():
    SCHEMA.validate(changed(changed(stored("sample"), "request.seed", str(2**63 - 1)), "request.later", 1))


@pytest.mark.parametrize(
    ("path", "value"), [("format", 2), ("request.kind", "beam"), ("request.top_p", 2), ("steps.0.choice.rank", "first")]
)
def test_the_schema_refuses_a_wrong_value(path, value):
    assert not SCHEMA.is_valid(changed(stored("sample"), path, value))
