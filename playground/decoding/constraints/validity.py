"""Whether a text that was written freely happens to match a rule."""

import functools

from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import Rule
from playground.decoding.constraints.trial import fits_schema


def matches(rule: Rule, text: str) -> bool:
    """Free JSON may be laid out in any way. It would be unfair to hold it to the narrow style that we enforce."""
    return Matcher(rule, _bytes()).matches(_bytes()(text.encode())) or (
        rule.field == "json_schema" and fits_schema(rule, text)
    )


@functools.cache
def _bytes() -> Vocabulary:
    return Vocabulary([])
