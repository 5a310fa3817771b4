"""A model file: the few lines of TOML that put a model in the catalogue. docs/models.md describes each key."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, StrictBool, StrictInt, TypeAdapter, ValidationError

from playground.engines import gguf
from playground.engines.gguf.source import is_gguf, keys_of
from playground.engines.training import folder as trained
from playground.errors import PlaygroundError, within
from playground.wording import nearest

Kind = Literal["causal", "encoder-decoder", "masked"]

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

_Line = Annotated[str, Field(pattern=r"^.*\S.*$")]
_TokenId = Annotated[StrictInt, Field(ge=0)]
_ClassName = Annotated[str, Field(pattern=r"^.+:\w+$")]
_Markers = tuple[_Line, _Line]
_Roles = Mapping[Literal["start", "end", "mask"], _TokenId | _Line]
_Text = Annotated[str, Field(min_length=1)]
_SWITCH = "true or false"
_FOR_MASKED = ("stop_strings", "layout", "architecture", "full_attention", "shifted_logits")

TRAINED: dict[str, Any] = {
    "kind": "masked",
    "adapter": "playground.engines.training.adapter:Adapter",
    "layout": "canvas",
}
"""The keys that a folder from `playground train` has without being told."""


@dataclass(frozen=True)
class Entry:
    """Each key of a model file is annotated with what it must be, in the words that a refusal uses."""

    name: str
    source: Annotated[_Line, 'a hub id such as "Qwen/Qwen3-0.6B", a folder such as "./my-model", or a GGUF file']
    """A hub id, or the absolute path of a folder or a GGUF file."""
    kind: Annotated[Kind, '"causal", "encoder-decoder" or "masked"']
    description: Annotated[_Line, "one line of text"] = ""
    order: Annotated[StrictInt, "a whole number"] = 0
    chat: Annotated[StrictBool | None, _SWITCH] = None
    """Whether it has a chat template, if that is known before it loads."""
    thinking: Annotated[StrictBool | None, _SWITCH] = None
    """Whether it thinks when a request does not say. None if its template has no switch, as far as is known."""
    gated: Annotated[StrictBool, _SWITCH] = False
    untested: Annotated[StrictBool, _SWITCH] = False
    """It has never been run on its published weights."""
    parameters: Annotated[StrictInt, Field(gt=0), "a whole number, such as 600_000_000"] = 0
    """About how many weights it has, or 0 if that is not known before the hub is asked."""
    preload: Annotated[StrictBool, _SWITCH] = True
    """Whether ZeroGPU offers it when the host names no models."""
    revision: Annotated[_Line | None, "a branch, tag or commit"] = None
    stop_tokens: Annotated[tuple[_TokenId | _Line, ...], "a list of token ids or token names"] = ()
    stop_strings: Annotated[tuple[_Text, ...], 'a list of texts, such as ["[/Answer]"]'] = ()
    chat_template: Annotated[_Text | None, "a Jinja template, as text"] = None
    layout: Annotated[Literal["window", "canvas"], '"window" or "canvas"'] = "window"
    """How `continue` lays out its masks when a request does not say."""
    architecture: Annotated[_Line | None, 'a model type of transformers, such as "qwen3"'] = None
    """The stock classes that read its weights, in place of the code that its config.json names."""
    full_attention: Annotated[StrictBool, _SWITCH] = False
    """It is a causal architecture, run so that every position sees every other."""
    shifted_logits: Annotated[StrictBool, _SWITCH] = False
    """The logits for position i are in row i - 1, as they were in the causal model that it was made from."""
    reasoning: Annotated[_Markers | None, 'an opening and a closing marker, such as ["<think>", "</think>"]'] = None
    special_tokens: Annotated[_Roles, "a table that gives the start, end or mask token's name or id"] = field(
        default_factory=dict, hash=False
    )
    add_start_token: Annotated[StrictBool, _SWITCH] = False
    engine: Annotated[Literal["transformers", "vllm", "llama.cpp"] | None, '"transformers" or "vllm"'] = None
    engine_arguments: Annotated[Mapping[str, Any], "a table"] = field(default_factory=dict, hash=False)
    trust_remote_code: Annotated[StrictBool, _SWITCH] = False
    adapter: Annotated[_ClassName | None, '"file.py:Class" or "package.module:Class"'] = None

    saved_at: tuple[int, ...] = field(default=(), repr=False)
    """No key: the registry fills it in for a folder, so that one which is saved again counts as another model."""
    in_memory: Any = field(default=None, repr=False)
    """No key: the `InMemory` of a model that `playground.add_model` was given."""

    @property
    def is_folder(self) -> bool:
        """Whether it is the host's own, and not the hub's. A GGUF file counts."""
        return Path(self.source).is_absolute()

    @property
    def is_gguf(self) -> bool:
        return self.engine == gguf.ENGINE

    @property
    def id(self) -> str:
        """What a trace calls the model. A folder's path is left out, since visitors read traces."""
        return self.name if self.is_folder else self.source

    @property
    def texts(self) -> Mapping[str, int]:
        """If `playground train` made the model, each distinct line that it learnt and its count. Otherwise empty."""
        is_trained = self.is_folder and self.adapter == TRAINED["adapter"]
        return trained.read_record(Path(self.source)).texts if is_trained else {}


KEYS: dict[str, str] = {
    key: get_args(hint)[-1] for key, hint in Entry.__annotations__.items() if get_origin(hint) is Annotated
}
_VALIDATOR = TypeAdapter(Entry)


def read_model_file(file: Path) -> Entry:
    """The model takes the file's name. Paths in the file start from the file's own folder."""
    with within(file.name):
        keys = _keys(file)
        folder = find_folder(source := str(keys.get("source", "")), file.parent)
        if is_gguf(source) and not folder:
            return _gguf_entry(file.stem, keys, file.parent)
        entry = _entry(file.stem, TRAINED | keys if folder and trained.is_trained(folder) else keys)
        if entry.is_gguf:
            raise PlaygroundError("llama.cpp runs GGUF files only. Remove engine.")
        entry = replace(entry, source=_source(entry.source, file.parent))
    module, _, class_name = (entry.adapter or "").rpartition(":")
    if module.endswith(".py"):
        return replace(entry, adapter=f"{(file.parent / module).resolve()}:{class_name}")
    return entry


def _keys(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise PlaygroundError(f"cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError:
        raise PlaygroundError("not valid TOML, which is always UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        pasted = re.search("```|[\xa0“”‘’]", text)  # what a web page or a word processor leaves
        hint = f" It holds {pasted[0]!r}: use plain spaces and quotes, and no Markdown." if pasted else ""
        raise PlaygroundError(f"not valid TOML ({error}).{hint}") from None


def _entry(name: str, keys: dict[str, Any]) -> Entry:
    if unknown := [key for key in keys if key not in KEYS]:
        raise PlaygroundError(f"unknown key {unknown[0]!r}.{nearest(unknown[0], KEYS, 0.5)}")
    try:
        entry = _VALIDATOR.validate_python(keys | {"name": name})
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        complaint = "must be" if key in keys else "is missing. It is"
        raise PlaygroundError(f"{key} {complaint} {KEYS[key]}.") from None
    if entry.kind != "masked" and (misplaced := [key for key in _FOR_MASKED if key in keys]):
        raise PlaygroundError(f"{misplaced[0]} is for masked models only. Remove it.")
    if entry.engine and entry.adapter:
        raise PlaygroundError("an adapter is its own engine. Remove engine.")
    if entry.adapter and (entry.architecture or entry.full_attention or entry.shifted_logits):
        raise PlaygroundError(
            "an adapter runs the model itself. Remove architecture, full_attention and shifted_logits."
        )
    if "engine_arguments" in keys and not (entry.engine or entry.adapter):
        raise PlaygroundError("engine_arguments suit one engine only. Name it with engine.")
    if entry.engine == "vllm" and entry.kind != "causal":
        raise PlaygroundError("vLLM runs causal models only. Remove engine.")
    if entry.adapter and entry.kind == "encoder-decoder":
        raise PlaygroundError("an adapter runs causal and masked models only. Remove adapter.")
    return entry


def _gguf_entry(name: str, keys: dict[str, Any], beside: Path) -> Entry:
    """The model file's keys overrule what the GGUF file says."""
    for key, usual in {"kind": "causal", "engine": gguf.ENGINE, "adapter": None, "engine_arguments": None}.items():
        if keys.get(key, usual) != usual:
            raise PlaygroundError(f"a GGUF file runs as a causal model, on llama.cpp as it is. Remove {key}.")
    with within("source will not load"):
        found = keys_of(keys["source"], beside)
    found["chat"] |= "chat_template" in keys
    return _entry(name, found | keys | {"source": found["source"]})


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
