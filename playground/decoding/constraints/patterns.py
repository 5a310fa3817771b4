"""A schema's patterns are written in JavaScript's syntax. The mask and the judge both read Rust's."""

import re

_ASCII = {r"\d": "[0-9]", r"\D": "[^0-9]", r"\w": "[0-9A-Za-z_]", r"\W": "[^0-9A-Za-z_]"}
_ESCAPES = _ASCII | {r"\/": "/", r"\<": "<", r"\>": ">", r"\0": r"\x00"}
_ESCAPE = r"\\[pPxu]\{\w[\w=]*\}|\\."
_PIECE = re.compile(rf"{_ESCAPE}|\[\^?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\{{\d+(?:,\d*)?\}}|\{{", re.DOTALL)
_MEMBER = rf"(\[:\w+:\]|{_ESCAPE}|.)"
_MEMBER_OR_RANGE = re.compile(rf"{_MEMBER}(?:-{_MEMBER})?", re.DOTALL)


def in_rust_syntax(pattern: str) -> str:
    return _PIECE.sub(lambda found: _piece(found[0]), pattern)


def _piece(text: str) -> str:
    if not text.startswith("["):
        return r"\{" if text == "{" else _ESCAPES.get(text, text)
    opening = "[^" if text.startswith("[^") else "["
    if members := text[len(opening) : -1]:
        return f"{opening}{_MEMBER_OR_RANGE.sub(_members, members)}]"
    return r"[\s\S]" if opening == "[^" else r"[^\s\S]"


def _members(found: re.Match[str]) -> str:
    """Inside a class, Rust gives a meaning to `[`, `&&` and `--`, and refuses a hyphen beside `\\w`."""
    ends = [it for it in found.groups() if it]
    is_range = not any(it in (*_ASCII, r"\s", r"\S") for it in ends)
    spelt = (f"\\{it}" if it in "[&~-^" else r"\x08" if it == r"\b" else _ESCAPES.get(it, it) for it in ends)
    return ("-" if is_range else r"\-").join(spelt)
