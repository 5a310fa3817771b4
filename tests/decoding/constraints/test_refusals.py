"""A bad constraint is refused in one line, with its place, and never harms the process that asked."""

import http.server
import itertools
import json
import threading
from types import SimpleNamespace

import pytest

from playground import PlaygroundError
from playground.decoding.constraints import trial
from playground.decoding.constraints.judge import Judge
from playground.decoding.constraints.rule import regex_rule, schema_rule
from playground.runs.requests import parse
from playground.visitors import LOCAL
from tests.runs.service.asking import answer


def refusal(**fields):
    with pytest.raises(PlaygroundError) as caught:
        parse({"kind": "sample", "prompt": "a"} | fields)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def chain(length):
    links = {f"d{at}": {"$ref": f"#/$defs/d{at + 1}"} for at in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": links | {f"d{length}": {"type": "null"}}}


def nested(depth, schema=None):
    for _ in range(depth):
        schema = {"items": schema or {}}
    return schema


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ({"regex": "(a"}, "regex, at character 1: unclosed group"),
        ({"regex": "é/b/[c"}, "regex, at character 5: unclosed character class"),
        ({"regex": "a\nb("}, "regex, line 2: unclosed group"),
        ({"regex": "a(?=b)"}, "regex, at character 2: look-around"),
        ({"regex": r"a\b"}, r"regex: look-around, \b"),
        ({"regex": "a\\"}, "regex ends in a lone backslash"),
        ({"regex": r"[^\s\S]"}, "regex can never be completed"),
        ({"regex": "a" * 50_001}, "regex is over the limit of 50,000 characters"),
        ({"regex": "(" * 5000 + ")" * 5000}, "regex is too"),
        ({"regex": "\ud800"}, "regex holds half of a character"),
        ({"choices": []}, "choices is empty"),
        ({"choices": ["a"] * 1001}, "choices is too long"),
        ({"grammar": 'start: "a"\nmore: ("b" ]'}, "grammar, line 2, column 12: "),
        ({"grammar": "start: noun"}, 'grammar, line 1, column 8: unknown name: "noun"'),
        ({"grammar": 'sentence: "a"'}, "grammar: one rule must be named start"),
        ({"grammar": "start: start"}, "grammar can never be completed"),
        ({"grammar": "start: <|im_end|>"}, "grammar, line 1, column 8: unknown special token"),
        ({"grammar": '// stop=\nstart: "<["\na[stop="b"]: /a*/'}, "grammar, line 3: “stop=” is not supported"),
        ({"grammar": "start: " + "(" * 20_000 + '"a"' + ")" * 20_000}, "grammar is too"),
        (
            {"json_schema": '{"type": "object",\n "a" 1}'},
            "json_schema is not valid JSON: expecting ':' delimiter at line 2",
        ),
        ({"json_schema": "[1]"}, "json_schema must be an object"),
        ({"json_schema": 3}, "json_schema must be an object"),
        ({"json_schema": '{"minimum": NaN}'}, "json_schema holds something that is not JSON"),
        ({"json_schema": {"const": {"a": [2**70]}}}, "json_schema: “const” asks for a number of 2^53 or more"),
        ({"json_schema": {"enum": [1234567890123456789]}}, "json_schema: “enum” asks for a number of 2^53 or more"),
        ({"json_schema": '{"maximum": -9007199254740993}'}, "json_schema: “maximum” asks for a number of 2^53"),
        ({"json_schema": {"anyOf": [{"maximum": 1.2345678901234e-15}] * 700}}, "json_schema is too complex"),
        ({"json_schema": {"minimum": "1"}}, "json_schema: “minimum” must be a number"),
        ({"json_schema": {"multipleOf": 0}}, "json_schema: “multipleOf” must be above 0"),
        ({"json_schema": {"propertyNames": {"maxLength": 2}}}, "json_schema: “propertyNames” cannot be enforced"),
        ({"json_schema": {"$ref": "#/kept/a", "kept": {"a": {"if": {}}}}}, "json_schema, at “kept.a”: “if” cannot"),
        ({"json_schema": {"items": {"$ref": "#/$defs/a"}}}, "json_schema, at “items”: “$ref” must point into"),
        (
            {"json_schema": {"properties": {"tags": {"uniqueItems": True}}}},
            "json_schema, at “properties.tags”: “uniqueItems”",
        ),
        ({"json_schema": {"not": {"type": "null"}}}, "json_schema: “not” cannot be enforced"),
        ({"json_schema": {"oneOf": [{"type": "number"}, {"type": "integer"}]}}, "json_schema: “oneOf” cannot"),
        ({"json_schema": {"minProperties": 2}}, "json_schema: “minProperties” cannot be enforced"),
        ({"json_schema": {"type": "string", "format": "isbn"}}, "json_schema: the “format” 'isbn' cannot"),
        ({"json_schema": {"type": "string", "pattern": "(a"}}, "json_schema, in the “pattern” '(a': unclosed"),
        ({"json_schema": {"maxlength": 3}}, "json_schema: 'maxlength' is not a keyword"),
        ({"json_schema": {"x-guidance": {"lenient": True}}}, "json_schema: “x-guidance” cannot be enforced"),
        ({"json_schema": {"$ref": "#"}}, "json_schema can never be completed"),
        ({"json_schema": chain(300)}, "json_schema has over 200 definitions"),
        ({"json_schema": nested(5000)}, "json_schema is nested more than 64 levels"),
        ({"json_schema": json.dumps(nested(500))}, "json_schema is nested more than 64 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_field_and_the_place(fields, start):
    assert refusal(**fields).startswith(start)


def test_a_grammar_that_overflows_the_stack_kills_only_its_trial():
    grammar = "start: A0\n" + "".join(f"A{at}: A{at + 1}\n" for at in range(3500)) + 'A3500: "a"'
    assert refusal(grammar=grammar).startswith("grammar is too")


@pytest.fixture
def slow_trial(monkeypatch, tmp_path):
    """A trial's process runs some code as it starts, and some as it compiles. It gets half a second."""

    def arrange(starting, compiling):
        lines = ["import time, llguidance", starting, "real = llguidance.LLMatcher", "def slow(*args, **options):"]
        lines += [f"    {compiling}", "    return real(*args, **options)", "llguidance.LLMatcher = slow"]
        (tmp_path / "sitecustomize.py").write_text("\n".join(lines))
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(trial, "SECONDS", 0.5)

    return arrange


def test_a_trial_that_runs_out_of_time_is_refused_and_is_not_remembered(slow_trial):
    slow_trial(starting="", compiling="while True: pass")
    assert "over the limit of 0.5 seconds" in refusal(regex="never finished")
    assert not trial.was_tried(regex_rule("never finished"), LOCAL)


def test_a_trial_is_charged_neither_for_waiting_nor_for_starting_python(slow_trial):
    slow_trial(starting="while time.process_time() < 0.6: pass", compiling="time.sleep(0.6)")
    parse({"kind": "sample", "regex": "never seen before"})
    assert trial.was_tried(regex_rule("never seen before"), LOCAL)


def test_each_run_of_a_comparison_has_its_trial():
    with pytest.raises(PlaygroundError, match="unclosed group"):
        parse({"kind": "compare", "runs": {"a": {"kind": "sample"}, "b": {"kind": "beam", "regex": "(a"}}})


def test_a_limit_that_is_reached_in_the_middle_of_a_run_does_not_pass_for_the_end(small, monkeypatch):
    monkeypatch.setattr("playground.decoding.constraints.matcher.MAX_STATES", 40)
    with pytest.raises(PlaygroundError, match="regex is too complex"):
        answer("sample", prompt="a", regex="[a-z]{90}", max_new_tokens=90)


def test_masks_that_use_up_their_time_end_the_run(small, monkeypatch):
    clock = itertools.count(step=0.3)
    monkeypatch.setattr(
        "playground.decoding.constraints.matcher.time", SimpleNamespace(thread_time=lambda: next(clock))
    )
    assert answer("sample", prompt="a", regex="[0-9]{2}").valid
    with pytest.raises(PlaygroundError, match="regex is too complex"):
        answer("sample", prompt="a", regex="[0-9]{8}")


def test_no_schema_is_fetched():
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/schema"
        assert "Nothing is fetched" in refusal(json_schema={"items": {"$ref": address}})
        assert refusal(grammar=f"start: %json {json.dumps({'$ref': address})}").startswith("grammar")
        assert Judge(schema_rule({"$schema": address, "$id": address, "type": "array"})).verdict("[\n]")[0]
        server.shutdown()
    assert asked == []


def test_keywords_that_only_describe_and_properties_named_like_keywords_are_let_through():
    described = {"title": "T", "description": "d", "example": 1, "examples": [], "default": {"$ref": "x"}, "x-mine": 1}
    parse({"kind": "sample", "json_schema": described | {"properties": {"not": {}, "maxlength": {}, "$ref": {}}}})
    parse({"kind": "sample", "json_schema": chain(100)})


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ('{"a": 1, "b": "é"}', True),
        ('\n{\n  "b": "\\u00e9",\n  "a": 1\n}\n', True),
        ('{"a": "1", "b": ""}', False),
        ('{"a": NaN, "b": ""}', False),
        ('Sure! {"a": 1, "b": ""}', False),
        ("", False),
    ],
)
def test_free_json_is_valid_in_any_layout(text, valid):
    schema = {"properties": {"a": {"type": "number"}, "b": {"type": "string"}}, "required": ["a", "b"]}
    assert Judge(schema_rule(schema)).verdict(text)[0] is valid
