"""The fields that constrain a request's output."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from playground.decoding.constraints.rule import NOUNS, Rule, choices_rule, grammar_rule, regex_rule, schema_rule
from playground.decoding.constraints.schema import check_is_json
from playground.errors import PlaygroundError
from playground.runs.requests.fields import Request, Text, option
from playground.runs.requests.parsing import read_json

BOM = "\ufeff"  # A file that was saved on Windows may begin with one.


class Constrained(Request):
    json_schema: Text | dict[str, Any] | None = option(
        None, "JSON Schema", "The new text must be JSON that fits this schema: an object, or its JSON as text."
    )
    regex: Text | None = option(None, "Regular expression", "The whole of the new text must match this pattern.")
    choices: Annotated[list[str], Field(min_length=1, max_length=1000)] | None = option(
        None, "Choices", "The new text must be exactly one of these. Spaces count."
    )
    grammar: Text | None = option(None, "Grammar", "The new text must follow this grammar, in Lark's notation.")
    heal_tokens: bool = option(
        False, "Token healing", "Take back the prompt's last token, and let the model write its characters again."
    )

    @field_validator("json_schema", mode="before")
    @classmethod
    def _an_object_or_its_text(cls, schema: object) -> object:
        if not isinstance(schema, dict | str) or schema == "":
            raise ValueError('must be an object, such as {"type": "string"}, or the text of one')
        try:
            check_is_json(schema)
        except PlaygroundError as error:
            raise ValueError(str(error).removeprefix("json_schema ").rstrip(".")) from None
        return schema

    @model_validator(mode="after")
    def _one_constraint(self) -> Self:
        if len(given := [name for name in NOUNS if getattr(self, name) is not None]) > 1:
            raise ValueError(f"Give one constraint, not {' and '.join(given)}.")
        return self

    def rule(self) -> Rule | None:
        if (schema := self.json_schema) is not None:
            return schema_rule(
                read_json(schema.removeprefix(BOM), "json_schema") if isinstance(schema, str) else schema
            )
        if self.regex:
            return regex_rule(self.regex)
        if self.choices:
            return choices_rule(self.choices)
        return grammar_rule(self.grammar.removeprefix(BOM)) if self.grammar else None

    def is_constrained(self) -> bool:
        return any(getattr(self, name) is not None for name in NOUNS)

    def constraints(self) -> list[Rule]:
        return [rule] if (rule := self.rule()) else []
