"""A stand-in for a card, which counts what the host asks of it. Its tensors are torch's meta tensors: shapes only."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("meta")
_READS = (Tensor.tolist, Tensor.item, Tensor.cpu, Tensor.__bool__, Tensor.__float__)


class StandInCard:
    """Counts operations, uploads, waits and sorts. A graph's replay is one operation, with its own "in graphs"."""

    def __init__(self) -> None:
        self.counts = Counter[str]()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """The calling thread."""
        with _Transfers(self), _Operations(self):
            yield

    @contextmanager
    def running_graphs_and_kernels(self) -> Iterator[None]:
        from playground.kernels import dispatch

        with (
            patch("triton.JITFunction.run", lambda *_, **__: self.counts.update(operations=1)),
            patch("playground.kernels.graphs.Graphs.record", self._record),
            patch.dict("os.environ", PLAYGROUND_KERNELS="triton"),
            patch.dict(dispatch._verdicts, {("triton", torch.device("meta", 0)): None}),
        ):
            yield

    def _record(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        outside, self.counts = self.counts, Counter()
        result = work()
        inside, self.counts = self.counts, outside
        if inside["uploads"] or inside["waits"]:
            raise RuntimeError("CUDA could not record this: it copies to or from the host")

        def replay() -> Tensor:
            self.counts.update({"operations": 1, "in graphs": inside["operations"], "sorts": inside["sorts"]})
            return result

        return replay


class _Transfers(TorchFunctionMode):
    """A read finds ones. A read that is not listed here raises, since a meta tensor holds nothing."""

    def __init__(self, card: StandInCard) -> None:
        super().__init__()
        self._card = card

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in _READS and args[0].is_meta:
            self._card.counts["waits"] += 1
            args = (torch.ones(args[0].shape, dtype=args[0].dtype),)
        result = function(*args, **kwargs or {})
        if function is torch.tensor and result.is_meta:
            self._card.counts["uploads"] += 1
        return result


class _Operations(TorchDispatchMode):
    def __init__(self, card: StandInCard) -> None:
        super().__init__()
        self._card = card

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        given, made = ([it for it in tree_leaves(side) if isinstance(it, Tensor)] for side in (args, result))
        name, counts = function.overloadpacket.__name__, self._card.counts
        if not any(tensor.is_meta for tensor in made) or "empty" in name:
            return result
        if any(tensor.is_cpu and tensor.dim() for tensor in given):
            counts["uploads"] += 1
        elif name.endswith("_") or not _only_views(made, given):
            counts["operations"] += 1
            counts["sorts"] += "sort" in name
        return result


def _only_views(made: list[Tensor], given: list[Tensor]) -> bool:
    """Then the card has nothing to do."""
    return all(any(new.untyped_storage() is old.untyped_storage() for old in given) for new in made)
