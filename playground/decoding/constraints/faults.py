"""llguidance's complaint about a rule, as one line that names the field and the place."""

import bisect
import re

from playground.decoding.constraints.rule import Rule, with_escaped_slashes
from playground.errors import PlaygroundError

_PLACE = re.compile(r"(?:at )?(\d+)\((\d+)\): ")
_CARET = re.compile(r"\n {4}(.*)\n {4}( *)\^+\nerror: ")
_OVER_A_LIMIT = re.compile(r"fuel|too (?:many|big|large|complex|expensive|deep)|max is|exceed|recursion limit", re.I)
_LOOK_AROUND = r"look-around, \b, and ^ or $ in the middle are not supported"


def refusal(rule: Rule, complaint: str) -> PlaygroundError:
    place = _PLACE.match(complaint)
    problem = _problem(complaint[place.end() if place else 0 :])
    if problem.startswith("NoExtension"):
        return PlaygroundError(f"{rule.field} can never be completed: check that some finite text matches it.")
    if "'multipleOf' has too many digits" in problem:
        return PlaygroundError(f"{rule.field}: this “multipleOf” cannot be enforced exactly. Use a rounder one.")
    if _OVER_A_LIMIT.search(problem):
        return PlaygroundError(
            f"{rule.field} is too complex to enforce: use smaller counts, less nesting and fewer ambiguous repeats."
        )
    if rule.field == "json_schema":
        return PlaygroundError(_in_schema(problem, complaint))
    where = ""
    if rule.field == "grammar" and place:
        lines = rule.source.rstrip().count("\n") + 1
        where = f", line {place[1]}, column {place[2]}" if int(place[1]) <= lines else ", at its end"
    elif rule.field == "regex" and (caret := _CARET.search(complaint)):
        ends = range(len(rule.source) + 1)  # The caret counts the backslashes that were put before slashes.
        at = bisect.bisect(ends, len(caret[2]), key=lambda end: len(with_escaped_slashes(rule.source[:end])))
        where = f", at character {at}"
    elif rule.field == "regex" and (line := re.search(r"\n *(\d+): .*\n *\^", complaint)):
        where = f", line {line[1]}"
    return PlaygroundError(f"{rule.field}{where}: {problem}.")


def _problem(complaint: str) -> str:
    if "lookarounds not supported" in complaint:
        return _LOOK_AROUND
    if of_regex := re.search(r"^error: (.*)", complaint, re.MULTILINE):
        return of_regex[1]
    first = complaint.partition("\n")[0].removeprefix("failed to compile JSON schema: ")
    first = re.sub(r" \(at \".*|; following .*", "", first)[:200].rstrip(".")
    plainer = {"lexer error": "this cannot be read", "no start rule found": "one rule must be named start"}
    return plainer.get(first, first)


def _in_schema(problem: str, complaint: str) -> str:
    if problem.startswith("oneOf"):
        return "json_schema: “oneOf” cannot be enforced where its parts overlap. Use “anyOf”."
    if problem.startswith("Unknown format: "):
        return f"json_schema: the “format” {problem.partition(': ')[2]!r} cannot be enforced. Use “pattern”."
    if "regex" in complaint.partition("\n")[0]:
        caret = _CARET.search(complaint)
        return f"json_schema, in {f'the “pattern” {caret[1][:60]!r}' if caret else 'a “pattern”'}: {problem}."
    return f"json_schema: {problem}."
