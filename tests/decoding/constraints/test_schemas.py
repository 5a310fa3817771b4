"""A schema's mask and its judge, each against exact arithmetic, the calendar or the unchanged `jsonschema`."""

import calendar
import json
import operator
import random
import re
from decimal import Decimal

import jsonschema
import pytest

from playground import PlaygroundError, load
from playground.decoding.constraints import judge
from playground.decoding.constraints.judge import Judge
from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import choices_rule, grammar_rule, regex_rule, schema_rule
from playground.ui.wire import trace_line
from tests.runs.service.asking import answer, ask

BYTES = Vocabulary([])
INT64 = {"type": "integer", "minimum": -(2**63), "maximum": 2**63 - 1}
HOLDS = {
    "minimum": operator.ge,
    "exclusiveMinimum": operator.gt,
    "maximum": operator.le,
    "exclusiveMaximum": operator.lt,
    "multipleOf": lambda number, step: number % step == 0,
}


def verdicts(schema):
    """Gives what the mask and the judge say of a text."""
    rule = schema_rule(schema)
    matcher, second = Matcher(rule, BYTES), Judge(rule)
    return lambda text: (matcher.matches(BYTES(text.encode())), second.verdict(text)[0])


def decimal(dice):
    return Decimal(dice.choice([0, 1, 5, 99, dice.randrange(2000)]) * dice.choice([1, 1, -1])).scaleb(
        -dice.randrange(4)
    )


def shortest(number):
    return f"{number.normalize() + 0:f}"


@pytest.mark.parametrize("seed", range(3))
def test_a_number_is_allowed_and_valid_exactly_if_it_is_in_range(seed):
    dice, fitting = random.Random(seed), 0
    for _ in range(100):
        names = [dice.choice([None, name, f"exclusive{name.title()}"]) for name in ("minimum", "maximum")]
        ends = sorted([decimal(dice), decimal(dice)])
        given = {name: end for name, end in zip(names, ends, strict=True) if name}
        if dice.random() < 0.4:
            given["multipleOf"] = Decimal(dice.choice(["0.25", "0.1", "0.01", "0.125", "1.5", "3", "0.05"]))
        kind, split = dice.choice(["number", "number", "integer"]), dice.random() < 0.3
        keywords = {name: float(value) for name, value in given.items()}
        keywords = {"allOf": [{name: value} for name, value in keywords.items()] or [{}]} if split else keywords
        say = verdicts({"type": [kind, "null"]} | keywords)
        near = [end + step * Decimal(10) ** -places for end in ends for step in (-1, 0, 1) for places in range(5)]
        rounded = [round(end, places) for end in ends for places in range(3)]
        for number in [*near, *rounded, Decimal(0), *(decimal(dice) for _ in range(10))]:
            fits = all(HOLDS[name](number, value) for name, value in given.items())
            fits &= kind == "number" or number % 1 == 0
            assert say(shortest(number)) == (fits, fits), (kind, keywords, number)
            assert say(f"{number:.6f}") in [(fits, fits), (False, fits)], (kind, keywords, number)
            fitting += fits
    assert fitting > 500


def random_schema(dice, depth=2):
    low, high = sorted(float(decimal(dice)) for _ in range(2))
    bounds = {dice.choice(["minimum", "exclusiveMinimum"]): low, dice.choice(["maximum", "exclusiveMaximum"]): high + 2}
    schemas = [
        {"type": dice.choice(["number", "integer"])} | bounds,
        {"type": "number", "multipleOf": 0.25} | bounds,
        {"type": "string", "format": dice.choice(judge.FORMATS)},
        {"type": "string", "minLength": 1, "maxLength": 3},
        {"enum": [None, "é", 0.1, 2**53 - 1]},
    ]
    if depth:
        parts = [random_schema(dice, depth - 1) for _ in range(3)]
        keys = {"properties": {"a": parts[0], "é": parts[1]}, "required": ["a"]}
        schemas = [
            {"type": "object", "additionalProperties": False} | keys,
            {"type": "array", "prefixItems": parts[:1], "items": parts[1], "minItems": 1, "maxItems": 3},
            {"anyOf": parts},
        ]
    return dice.choice(schemas)


def test_whatever_the_mask_lets_a_model_finish_is_valid_by_the_standard():
    dice, standard, finished = random.Random(0), jsonschema.Draft202012Validator, 0
    for _ in range(60):
        rule = schema_rule(random_schema(dice, dice.randrange(3)))
        matcher, exact = Matcher(rule, BYTES), json.loads(rule.source, parse_float=Decimal)
        for _ in range(4):
            text = b""
            while len(text) < 150 and not ((ahead := matcher.after(BYTES(text))).may_end and dice.random() < 0.5):
                if not len(allowed := ahead.bytes.nonzero()[0]):
                    break
                text += bytes([dice.choice(allowed)])
            if matcher.matches(BYTES(text)):
                standard(exact, format_checker=standard.FORMAT_CHECKER).validate(json.loads(text, parse_float=Decimal))
                assert Judge(rule).verdict(text.decode()) == (True, None)
                finished += 1
    assert finished > 150


def test_29_february_exists_only_in_a_leap_year():
    dates, moments = (verdicts({"type": "string", "format": name}) for name in ("date", "date-time"))
    for year in [1, 4, 100, 400, 1900, 2000, 2023, 2024, 2100, *random.Random(0).sample(range(1, 10_000), 100)]:
        leap = calendar.isleap(year)
        assert dates(f'"{year:04}-02-29"') == moments(f'"{year:04}-02-29T10:00:00Z"') == (leap, leap)
        assert dates(f'"{year:04}-02-28"') == dates(f'"{year:04}-12-31"') == (True, True)


CAT, DOG = ({"type": "object", "properties": {"is": {"const": it}}, "required": ["is"]} for it in ("cat", "dog"))
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
SCHEMAS = [
    ({"type": "number", "exclusiveMinimum": 0, "maximum": 0.5}, ["0.5", "0.10", "0.001"], ["0", "0.0", "-0"]),
    ({"type": "number", "minimum": 0, "maximum": 0.99}, ["0.9", "0.90", "0.0"], ["0.991"]),
    ({"type": "number", "minimum": -2, "maximum": 1.05}, ["1.0", "-0.50", "-2.0"], ["1.1"]),
    ({"multipleOf": 0.25}, ["1.5", "1.50", "2.0", '"a"'], ["1.3"]),
    (INT64, ["7", "-1234567890123456789"], [str(2**63), str(-(2**63) - 1)]),
    ({"type": "integer", "minimum": 0, "maximum": 2**64 - 1}, [str(2**62 + 1)], [str(2**64), "-1"]),
    ({"type": "integer", "maximum": 2**53 + 3}, [str(2**53 + 1)], [str(2**53 + 4)]),
    ({"type": "number", "minimum": -1.7976931348623157e308, "maximum": 10**400}, ["-1.5", str(10**23)], ["null"]),
    ({"properties": {"é": {"type": "integer"}}}, ['{"é": 1, "b": "\\u00e9"}'], ['{"\\u00e9": "x"}', '{"é": "x"}']),
    ({"additionalProperties": {"type": "null"}, "properties": {"a": {"const": 1}}}, ["{}"], ['{"\\u0061": null}']),
    ({"patternProperties": {"^a": {"const": 1}}}, ['{"ab": 1, "b": 2}'], ['{"\\u0061": 2}', '{"ab": 2}']),
    ({"additionalProperties": True, "allOf": [CAT], "properties": {"a": {}}}, ['{"is": "cat", "b": 1}'], ["{}"]),
    ({"propertyNames": {"type": "string"}, "additionalProperties": {"type": "number"}}, ['{"a": 1}'], ['{"a": ""}']),
    ({"type": "string", "x-format": "colour", "uniqueItems": True, "deprecated": True}, ['"red"'], ["1"]),
    ({"type": "array", "uniqueItems": False}, ["[1, 1]"], ["1"]),
    ({"pattern": r"^[a-z[\]]+$"}, ['"a[]"'], ['"A"']),
    ({"pattern": r"^[\w-.&&]+\/{x}\<$"}, ['"a-.&/{x}<"'], ['"a,/{x}<"']),
    ({"oneOf": [{"const": 1, "title": "one"}, {"const": 2}]}, ["2"], ["3"]),
    (
        {"oneOf": [{"$ref": "#/pets/cat"}, {"$ref": "#/pets/dog"}], "pets": {"cat": CAT, "dog": DOG}},
        ['{"is": "dog"}'],
        ['{"is": "cow"}'],
    ),
    ({"items": {"$ref": "#a"}, "$defs": {"a": {"$anchor": "a", "maximum": 0.99}}}, ["[0.9]"], ["[1]"]),
    (DRAFT_4 | {"minimum": 0, "exclusiveMinimum": True, "maximum": 0.5}, ["0.5"], ["0"]),
    (DRAFT_4 | {"items": [{"type": "null"}], "additionalItems": False}, ["[null]"], ["[null, 1]", "[1]"]),
    ({"format": "time"}, ['"23:59:59Z"'], ['"12:30:60Z"', '"25:00:00Z"']),
    ({"format": "duration"}, ['"P1DT2H"'], ['"1 day"']),
    ({"format": "hostname"}, ['"localhost"', '"a.b-c.org"'], ['"a b"', json.dumps(".".join(["a" * 60] * 5))]),
    ({"format": "uri"}, ['"https://example.org/a?b"'], ['"no uri"']),
    ({"format": "email"}, ['"a@example.org"'], ['"a"']),
]


@pytest.mark.filterwarnings("ignore::FutureWarning")  # Python's `re`, about the patterns
@pytest.mark.parametrize(("schema", "fitting", "breaking"), SCHEMAS)
def test_the_mask_and_the_judge_agree_with_the_standard(schema, fitting, breaking):
    say, standard = verdicts(schema), jsonschema.validators.validator_for(schema)
    for text in fitting + breaking:
        fits = text in fitting
        assert say(text) == (fits, fits), text
        if "pattern" not in schema:  # `re` reads another syntax
            assert standard(schema, format_checker=standard.FORMAT_CHECKER).is_valid(json.loads(text)) == fits


@pytest.mark.parametrize(
    ("rule", "text", "why"),
    [
        (schema_rule({"maximum": 0.3}), "0.30000000000000001", "It breaks the schema's “maximum: 0.3”."),
        (schema_rule({"multipleOf": 0.1}), "0.3", None),
        (schema_rule(INT64), "9223372036854775807", None),
        (schema_rule({"type": "integer"}), "1e2", None),
        (schema_rule({"multipleOf": 3}), "1e999999999", "It holds NaN, an endless number or endless nesting."),
        (schema_rule({"items": CAT}), "[{}]", "“0” lacks the key “is”."),
        (schema_rule({"additionalProperties": False}), '{"a": 1}', "“a” is not allowed by the schema."),
        (schema_rule({}), "[1,]", "It is not JSON: it goes wrong at character"),
        (schema_rule({"pattern": "^(a+)+$"}), f'"{"a" * 200}!"', "It breaks the schema's “pattern”."),
        (
            schema_rule({"patternProperties": {"^(a+)+$": {}}, "additionalProperties": {}}),
            f'{{"{"a" * 99}!": 1}}',
            None,
        ),
        (schema_rule({"pattern": r"^\p{L}{1,900}$"}), '"é1"', "It breaks the schema's “pattern”."),
        (regex_rule("(a+)+"), "a" * 200 + "!", "It does not match the pattern."),
        (regex_rule("a|b"), "ab", "It does not match the pattern."),
        (regex_rule(r"\w{1,900}"), "é1", None),
        (choices_rule(["a\nb", "c"]), "a", "It is not one of the choices."),
        (grammar_rule('start: "a"+'), "ab", "It does not match the grammar."),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_the_judge_rounds_nothing_never_backtracks_and_says_why(rule, text, why):
    valid, said = Judge(rule).verdict(text)
    assert valid == (why is None)
    assert said is None if valid else said.startswith(why)


def test_a_schema_with_exponentially_many_ways_to_fail_is_given_up(monkeypatch):
    monkeypatch.setattr(judge, "SPARE_SECONDS", 0.1)
    forks = {str(at): {"anyOf": [{"$ref": f"#/$defs/{at + 1}"}] * 2} for at in range(60)}
    with pytest.raises(PlaygroundError, match="json_schema is too complex"):
        Judge(schema_rule({"$ref": "#/$defs/0", "$defs": forks | {"60": {"type": "null"}}})).verdict("1")


def test_a_text_that_a_faulty_mask_lets_through_is_not_valid_in_any_kind(small, monkeypatch):
    monkeypatch.setattr("playground.decoding.constraints.rule.for_masking", lambda schema: {"const": 0})
    run, why = {"prompt": "a", "json_schema": {"exclusiveMinimum": 0}}, "It breaks the schema's “exclusiveMinimum: 0”."
    compared = ask("compare", runs={"a": {"kind": "sample"} | run, "b": {"kind": "beam"} | run}).steps
    for output in (answer("sample", **run), answer("beam", **run), answer("text", **run, text="0"), *compared):
        assert (output.text, output.valid, output.why_invalid) == ("0", False, why)
    assert not answer("weigh", **run, n=2).valid


def test_a_large_bound_reaches_javascript_and_a_stored_trace_unrounded(small, tmp_path):
    schema = INT64 | {"maximum": 2**70 + 1}
    trace = ask("text", prompt="a", text="7", json_schema=schema)
    for name in ("trace.json", "replay.html"):
        trace.save(tmp_path / name)
    assert load(tmp_path / "trace.json").request.json_schema == schema
    replay = re.search(r'id="runs"[^>]*>(.*?)</script>', (tmp_path / "replay.html").read_text(encoding="utf-8"), re.S)
    for sent in (json.loads(trace_line(trace, steps=True)), json.loads(replay[1])["runs"][0]):
        assert json.loads(sent["trace"]["request"]["json_schema"]) == schema
