"""What the new text must match, written as a grammar in Lark's notation, which is what llguidance reads."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from playground.decoding.constraints.masking import for_masking
from playground.decoding.constraints.schema import check_is_json, plain_schema
from playground.errors import PlaygroundError

MAX_CHARACTERS = 50_000
NOUNS = {"json_schema": "schema", "regex": "pattern", "choices": "list of choices", "grammar": "grammar"}

_LITERAL_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|(?://|#)[^\n]*|/(?:\\.|[^/\\])+/')
# llguidance's additions to Lark that are about tokens or sampling, and not about which texts match.
_NOT_ABOUT_TEXT = re.compile(r"%llguidance|<\[|\b(?:stop|stop_capture|suffix|max_tokens|temperature)\s*=")


@dataclass(frozen=True)
class Rule:
    field: str
    """The request's field that it came from."""
    source: str
    """What was given, as text."""
    lark: str
    choices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.source) > MAX_CHARACTERS:
            raise PlaygroundError(f"{self.field} is over the limit of {MAX_CHARACTERS:,} characters: shorten it.")

    @property
    def noun(self) -> str:
        return NOUNS[self.field]

    @property
    def for_llguidance(self) -> str:
        """Left to itself, llguidance allows only the tokenizer's usual split wherever the text is fixed."""
        return json.dumps({"grammars": [{"lark_grammar": self.lark + '\n%llguidance {"no_forcing": true}\n'}]})


def regex_rule(pattern: str) -> Rule:
    if (len(pattern) - len(pattern.rstrip("\\"))) % 2:
        raise PlaygroundError(f"regex ends in a lone backslash, at character {len(pattern)}: remove it, or double it.")
    return Rule("regex", pattern, f"start: /{with_escaped_slashes(pattern)}/")


def with_escaped_slashes(pattern: str) -> str:
    return re.sub(r"\\.|/", lambda found: r"\/" if found[0] == "/" else found[0], pattern, flags=re.DOTALL)


def choices_rule(choices: Sequence[str]) -> Rule:
    spelt = ("".join(it if it.isalnum() else rf"\x{{{ord(it):x}}}" for it in choice) for choice in choices)
    return Rule("choices", "\n".join(choices), f"start: /(?:{'|'.join(spelt)})/", tuple(choices))


def schema_rule(schema: Any) -> Rule:
    check_is_json(schema)
    source = json.dumps(schema, ensure_ascii=False)
    rule = Rule("json_schema", source, "")  # One that is too long is refused here, before it is read.
    spelt = json.dumps(for_masking(plain_schema(json.loads(source))))
    if len(spelt) > 10 * MAX_CHARACTERS:
        raise PlaygroundError("json_schema is too complex to enforce: use fewer bounds, with fewer decimals.")
    return replace(rule, lark=f"start: %json {spelt}")


def grammar_rule(grammar: str) -> Rule:
    rule = Rule("grammar", grammar, grammar)
    blanked = _LITERAL_OR_COMMENT.sub(lambda found: re.sub(".", " ", found[0]), grammar)
    if found := _NOT_ABOUT_TEXT.search(blanked):
        line = blanked.count("\n", 0, found.start()) + 1
        raise PlaygroundError(f"grammar, line {line}: “{found[0]}” is not supported, since it is not about the text.")
    return rule
