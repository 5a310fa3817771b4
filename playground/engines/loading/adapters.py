"""The host's own class for a model that transformers cannot load. docs/models.md has a worked example."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from playground.engines.engine import Engine, TextEngine
from playground.engines.loading.model_file import Entry
from playground.engines.running.inputs import check_text, checked_rows
from playground.engines.sharing.cores import forward_pass
from playground.errors import PlaygroundError
from playground.protocols import Ids, Tokenizer


class _Adapter(Engine):
    """Holds an adapter to the protocol of its kind, so that its author need not think of gradients or dtypes."""

    def __init__(self, entry: Entry, folder: Path, tokenizer: Tokenizer, device: str, dtype: torch.dtype) -> None:
        module, _, class_name = str(entry.adapter).rpartition(":")
        build = getattr(_import(module), class_name)
        self._name, self._mask_id, self._device = entry.name, tokenizer.mask_id, torch.device(device)
        self._adapter = build(folder=folder, tokenizer=tokenizer, device=device, dtype=dtype, **entry.engine_arguments)
        for member in ("vocab_size", "context_length", "logits"):
            if not hasattr(self._adapter, member):
                raise PlaygroundError(f"its adapter has no {member}. Add it to {class_name}.")
        self.vocab_size, self.context_length = self._adapter.vocab_size, self._adapter.context_length

    def _checked_logits(self, rows: int, *arguments: Any) -> torch.Tensor:
        with forward_pass(self._device):
            logits = self._adapter.logits(*arguments)
        if tuple(logits.shape) != (rows, self.vocab_size):
            raise PlaygroundError(
                f"model {self._name}: its adapter gave logits of shape {list(logits.shape)}, "
                f"where [{rows}, {self.vocab_size}] was due."
            )
        return logits.float()


class CausalAdapter(_Adapter, TextEngine):
    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> torch.Tensor:
        last = checked_rows(self, sequences, last)
        return self._checked_logits(sum(last), sequences, last)


class MaskedAdapter(_Adapter):
    def logits(self, ids: Ids) -> torch.Tensor:
        check_text(self, ids)
        return self._checked_logits(sum(token == self._mask_id for token in ids), ids)


def _import(module: str) -> ModuleType:
    if not module.endswith(".py"):
        return importlib.import_module(module)
    # Two hosts' files may both be called adapter.py, and neither may hide an installed package.
    name = f"playground_adapter_{hashlib.sha256(module.encode()).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, module)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded
