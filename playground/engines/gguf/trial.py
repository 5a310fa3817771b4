"""A file is first tried in a process of its own, since llama.cpp ends the whole process on some bad files."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from playground.engines.gguf import INSTALL, BadFile, header
from playground.processes import run_python
from playground.settings import settings, variable

_UPGRADE = f"A newer llama.cpp may: {INSTALL} --upgrade"
_BY_LOG = {
    r"unknown model architecture: '(?P<name>[\w.-]{1,40})'": (
        "llama.cpp does not know its architecture, {name}. " + _UPGRADE
    ),
    r"unknown (pre-)?tokenizer": "llama.cpp does not know its tokenizer. " + _UPGRADE,
    r"invalid ggml type": "llama.cpp does not know the type of its weights. " + _UPGRADE,
    r"not within the file bounds|failed to read": header.DAMAGED,
    r"(unable|failed) to allocate|out of memory": (
        f"it does not fit in the memory that is free. Choose a smaller file. On a GPU, try {variable('device')}=cpu."
    ),
}
_BY_STAGE = {
    "import": f"llama-cpp-python is installed, but does not start. Run: {INSTALL} --upgrade --force-reinstall",
    "kind": header.NOT_A_WRITER.format("an encoder-decoder or diffusion model"),
    "tokenize": "its tokenizer cannot spell every text. Convert the model again, or choose another file.",
    "numbers": "its weights give no usable logits, so its file is damaged. Download it again.",
}
_OTHERWISE = "llama.cpp cannot run its file, which is damaged or was made for another program. Choose another file."


@dataclass(frozen=True)
class Findings:
    gpu: bool
    token_bytes: int
    """What the cache takes for each token."""
    state_bytes: int
    """What it takes for each text besides, in a recurrent model."""


def try_file(file: Path) -> Findings:
    """Load it, tokenise a text and run two passes."""
    return _try(file, header.saved_at(file), settings().device)


@functools.lru_cache(32)
def _try(file: Path, version: tuple[int, ...], device: str) -> Findings:
    child = run_python(["-m", "playground.engines.gguf.child", str(file), device], b"")
    last_line = child.stdout.decode(errors="replace").strip().rpartition("\n")[2]
    if child.returncode == 0:
        return Findings(**json.loads(last_line))
    log = child.stderr.decode(errors="replace")
    reasons = (text.format(**it.groupdict()) for pattern, text in _BY_LOG.items() if (it := re.search(pattern, log)))
    said = re.search(r".*(error|assert|what\(\)).*", log, re.IGNORECASE)
    raise BadFile(_BY_STAGE.get(last_line) or next(reasons, _OTHERWISE), f"({said[0].strip()[:300]})" if said else "")
