"""One lesson's TOML file, read and checked as far as that is possible without a model."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from playground.errors import PlaygroundError, within
from playground.lessons.conditions import Condition, Sentence
from playground.runs.registry import KINDS
from playground.runs.requests import Request
from playground.runs.requests.fields import Fields, Index, Text
from playground.runs.requests.parsing import validate
from playground.runs.requests.refusals import named
from playground.wording import nearest

Tab = Literal["chat", "sampler", "beam", "denoise", "speculate", "choose", "detect"]
"""The last two are tools of the Evaluate tab."""

TAB_KINDS: dict[Tab, tuple[str, ...]] = {
    "chat": ("sample",),
    "sampler": ("sample", "distribution", "weigh"),
    "beam": ("beam", "search"),
    "denoise": ("infill", "continue", "tally"),
    "speculate": ("speculate",),
    "choose": ("choose",),
    "detect": ("detect",),
}


class Goal(Fields):
    check: Text
    otherwise: Text


class Challenge(Fields):
    task: Text
    hint: Text
    kind: Text | None = None
    may_change: list[Text] = Field(min_length=1)
    goals: list[Goal] = Field(min_length=1)
    praise: Text
    solution: dict[str, Any]
    attempts: list[dict[str, Any]] = Field(default_factory=list, max_length=16)
    """Other changes, right and wrong, for a static site to offer where a student would type."""


class Claim(Fields):
    says: Text
    check: Text | None = None
    given: dict[str, Any] = Field(default_factory=dict)
    without: list[Text] = Field(default_factory=list)
    """Fields of the lesson's request to leave out. TOML has no null to give them."""


class Script(Fields):
    """The file as it is written."""

    title: Text
    topic: Text | None = None
    """The title of its class. Left out, it joins the class of the lesson before it."""
    tab: Tab
    intro: Text
    question: Text
    options: list[Text] = Field(min_length=2)
    answer: Index
    """From 1, as a teacher counts."""
    explanation: Text
    look: Text
    request: dict[str, Any]
    challenge: Challenge
    claims: list[Claim] = Field(default_factory=list)


@dataclass(frozen=True)
class CompiledClaim:
    """A claim that is ready to be checked, with the request for the run that it is about."""

    says: Sentence
    check: Condition | None
    request: Request


@dataclass(frozen=True)
class Lesson:
    id: str
    script: Script
    request: Request
    start: Request
    """`request`, changed to the kind that the challenge judges."""
    goals: list[tuple[Condition, Sentence]]
    praise: Sentence
    solution: Request
    claims: list[CompiledClaim]

    def attempt(self, changes: Mapping[str, Any]) -> Request:
        """The run that a student makes by these changes to `start`."""
        return varied(self.script.request, {**changes, "kind": self.start.kind})


def read_lesson(path: Path) -> Lesson:
    with within(path.name):
        try:
            fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise PlaygroundError(f"cannot be read: {error.strerror}.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise PlaygroundError(f"is not valid TOML in UTF-8: {error}.") from None
        return _lesson(path.stem, Script(**fields))


def _lesson(name: str, script: Script) -> Lesson:
    if not 1 <= script.answer <= len(script.options):
        raise PlaygroundError(f"answer must be the number of an option, from 1 to {len(script.options)}.")
    with within("request"):
        request = _on_tab(validate(script.request), script.tab)
    challenge = script.challenge
    with within("challenge"):
        kind = challenge.kind or request.kind
        start = _on_tab(varied(script.request, {"kind": kind}), script.tab)
        for field in challenge.may_change:
            if field not in (known := KINDS[kind].request.model_fields):
                raise PlaygroundError(f"may_change: a {kind} request has no {named(field)}.{nearest(field, known)}")
        goals = [(Condition(goal.check, kind), Sentence(goal.otherwise, kind)) for goal in challenge.goals]
        praise = Sentence(challenge.praise, kind)
        with within("solution"):
            solution = varied(script.request, challenge.solution | {"kind": kind})
        for number, attempt in enumerate(challenge.attempts, 1):
            with within(f"attempt {number}"):
                varied(script.request, attempt | {"kind": kind})
    claims = []
    for number, claim in enumerate(script.claims, 1):
        with within(f"claim {number}"):
            claims.append(_compiled(claim, script))
    return Lesson(name, script, request, start, goals, praise, solution, claims)


def _compiled(claim: Claim, script: Script) -> CompiledClaim:
    if unknown := [name for name in claim.without if name not in script.request]:
        raise PlaygroundError(f"without: request has no {named(unknown[0])}.{nearest(unknown[0], script.request)}")
    request = varied({name: it for name, it in script.request.items() if name not in claim.without}, claim.given)
    says = Sentence(claim.says, request.kind)
    if not (claim.check or says.blanks):
        raise PlaygroundError("it checks nothing: give it a check, or put a {measure} in what it says.")
    return CompiledClaim(says, Condition(claim.check, request.kind) if claim.check else None, request)


def _on_tab(request: Request, tab: Tab) -> Request:
    if request.kind not in TAB_KINDS[tab]:
        raise PlaygroundError(f"kind must be {' or '.join(TAB_KINDS[tab])} on the {tab} tab.")
    if tab == "chat" and not getattr(request, "messages", None):
        raise PlaygroundError("messages is missing: the chat tab needs a conversation.")
    return request


def varied(request: Mapping[str, Any], changes: Mapping[str, Any]) -> Request:
    """A change of kind drops the fields that the new kind lacks."""
    kind = KINDS.get(str(changes.get("kind")))
    return validate(
        {name: value for name, value in request.items() if not kind or name in kind.request.model_fields} | {**changes}
    )
