"""A model file: the few lines of TOML that put a model in the catalogue. docs/models.md describes each key."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from playground.errors import PlaygroundError
from playground.wording import nearest

Kind = Literal["causal", "masked"]

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Entry:
    name: str
    source: str
    """A hub id, or the absolute path of a folder."""
    kind: Kind
    description: str = ""
    order: int = 0
    chat: bool | None = None
    """Whether it has a chat template, if that is known before it loads."""
    gated: bool = False
    revision: str | None = None
    stop_tokens: tuple[int | str, ...] = ()
    reasoning: tuple[str, str] | None = None
    special_tokens: Mapping[str, str] = field(default_factory=dict, hash=False)
    engine: str | None = None
    engine_arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    trust_remote_code: bool = False
    adapter: str | None = None

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def id(self) -> str:
        """What a trace calls the model. Where the host keeps a folder is no visitor's business."""
        return self.name if self.is_folder else self.source


def _text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\n" not in value


def _switch(value: Any) -> bool:
    return isinstance(value, bool)


def _tokens(value: Any) -> bool:
    return isinstance(value, list) and all(_text(token) or (type(token) is int and token >= 0) for token in value)


def _markers(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_text, value))


def _roles(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= {"start", "end", "mask"} and all(map(_text, value.values()))


def _class_name(value: Any) -> bool:
    return _text(value) and re.fullmatch(r".+:\w+", value) is not None


KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "source": (_text, 'a hub id such as "Qwen/Qwen3-0.6B", or a folder such as "./my-model"'),
    "kind": (lambda value: value in ("causal", "masked"), '"causal" or "masked"'),
    "description": (_text, "one line of text"),
    "order": (lambda value: type(value) is int, "a whole number"),
    "chat": (_switch, "true or false"),
    "gated": (_switch, "true or false"),
    "revision": (_text, "a branch, tag or commit"),
    "stop_tokens": (_tokens, "a list of token ids or token names"),
    "reasoning": (_markers, 'an opening and a closing marker, such as ["<think>", "</think>"]'),
    "special_tokens": (_roles, "a table that names the start, end or mask token"),
    "engine": (lambda value: value in ("transformers", "vllm"), '"transformers" or "vllm"'),
    "engine_arguments": (lambda value: isinstance(value, dict), "a table"),
    "trust_remote_code": (_switch, "true or false"),
    "adapter": (_class_name, '"file.py:Class" or "package.module:Class"'),
}


def read_model_file(file: Path) -> Entry:
    """The model takes the file's name. Paths in the file start from the file's own folder."""
    try:
        keys = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        _check(keys)
        keys["source"] = _source(keys["source"], file.parent)
    except OSError as error:
        raise PlaygroundError(f"{file.name}: cannot be read ({error.strerror}).") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PlaygroundError(f"{file.name}: not valid TOML ({error}).") from None
    except PlaygroundError as error:
        raise PlaygroundError(f"{file.name}: {error}") from None

    module, _, class_name = keys.get("adapter", "").rpartition(":")
    if module.endswith(".py"):
        keys["adapter"] = f"{(file.parent / module).resolve()}:{class_name}"
    keys |= {key: tuple(value) for key, value in keys.items() if isinstance(value, list)}
    return Entry(file.stem, **keys)


def _check(keys: Mapping[str, Any]) -> None:
    for key, value in keys.items():
        if key not in KEYS:
            raise PlaygroundError(f"unknown key {key!r}.{nearest(key, KEYS, 0.5)}")
        is_valid, wanted = KEYS[key]
        if not is_valid(value):
            raise PlaygroundError(f"{key} must be {wanted}.")
    for key in ("source", "kind"):
        if key not in keys:
            raise PlaygroundError(f"{key} is missing. It is {KEYS[key][1]}.")
    if "engine" in keys and "adapter" in keys:
        raise PlaygroundError("an adapter is its own engine. Remove engine.")
    if "engine_arguments" in keys and "engine" not in keys and "adapter" not in keys:
        raise PlaygroundError("engine_arguments suit one engine only. Name it with engine.")
    if keys.get("engine") == "vllm" and keys["kind"] == "masked":
        raise PlaygroundError("vLLM runs causal models only. Remove engine.")


def _source(source: str, beside: Path) -> str:
    if folder := find_folder(source, beside):
        return str(folder)
    if not HUB_ID.fullmatch(source):
        raise PlaygroundError('source is neither a folder that exists nor a hub id such as "Qwen/Qwen3-0.6B".')
    return source


def find_folder(name: str, beside: Path) -> Path | None:
    try:
        folder = beside / Path(name).expanduser()
        return folder.resolve() if name and folder.is_dir() else None
    except (OSError, RuntimeError):  # too long for a path, or "~" and no such user
        return None
