"""What a recording is made from. A recording is named after all of it, so any change has it recorded again."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from playground.decoding.stages.own import files
from playground.engines.loading import hub
from playground.engines.loading.registry import registry
from playground.progress import Progress
from playground.runs.requests import Request
from playground.runs.requests.needs import ModelRole
from playground.site.folder import as_json, digest

_PACKAGE = Path(__file__).parent.parent
_DECIDING = (
    "decoding/**",
    "engines/**",
    "kernels",
    "lessons",
    "runs/kinds/**",
    "runs/requests",
    "runs/service",
    "runs",
)
"""The folders whose code decides what a run gives."""


def sources_digest(words: str, requests: Iterable[Request], progress: Progress) -> str:
    """`words` stands for the lesson or the example. A model that is missing is downloaded, to learn its revision."""
    requests = [each for request in requests for each in (request, *request.inner_requests())]
    roles = dict.fromkeys(role for each in requests for role in each.models().values() if role.table is None)
    models = [_model(role, progress) for role in roles]
    stages = digest(files.current().running or b"")
    return digest(as_json([words, [each.model_dump_json() for each in requests], models, stages, _code()]))


def _model(role: ModelRole, progress: Progress) -> str:
    entry = registry().find(role.name or registry().default(role.kind), role.kind, trusted=True)
    if not entry.is_folder:
        revision = (hub.fetch if role.weights else hub.fetch_without_weights)(entry, progress).name
        return repr((entry, revision))
    source = Path(entry.source)
    saved = [(it.name, it.stat().st_size, it.stat().st_mtime_ns) for it in (source, *sorted(source.glob("*")))]
    return repr((replace(entry, source=""), saved))


@cache
def _code() -> str:
    own = [_PACKAGE / "site" / name for name in ("controls.py", "recording.py")]
    deciding = sorted(file for folder in _DECIDING for file in _PACKAGE.glob(f"{folder}/*.py"))
    return digest(b"".join(file.read_bytes() for file in (*own, *deciding)))
