"""Choose a back end for each device by trying it, and move on to the next when it fails."""

import importlib
import os
import threading
import warnings
from typing import Any, cast

import torch
from torch import Tensor

from playground.kernels import torch_backend
from playground.kernels.arguments import PerRow, checked
from playground.kernels.backend import Backend, Kernel
from playground.settings import settings, variable

BACKENDS = ("triton", "flashinfer", "torch")
"""In order of preference. Only Triton's also draws, and only it serves the GPU sampler."""

_verdicts: dict[tuple[str, torch.device], str | None] = {}
_trying = threading.Lock()


def backend_name(device: torch.device) -> str:
    """The back end that serves this device now."""
    wanted = settings().kernels if os.environ.get(variable("kernels")) else "auto"  # Reading them all takes longer.
    automatic = BACKENDS if device.type == "cuda" else ("torch",)
    candidates = automatic if wanted == "auto" else (wanted, *automatic)
    return next(name for name in candidates if why_not(name, device, expected=name == wanted) is None)


def call(kernel: Kernel, rows: Tensor, setting: PerRow) -> Tensor:
    exact, each = checked(kernel, rows, setting)
    return (run(kernel, exact, each) if exact.shape[0] else exact.clone()).to(rows.dtype)


def run(kernel: str, rows: Tensor, *arguments: Tensor | None) -> Any:
    """One of `Backend`'s functions, on the first back end that works."""
    # The GPU kernels read float32 bits.
    while len(rows) and rows.dtype == torch.float32 and (name := backend_name(rows.device)) != "torch":
        try:
            return getattr(load(name), kernel)(rows, *arguments)
        except torch.OutOfMemoryError:
            raise  # The request was too large. The back end is sound.
        except Exception as error:
            with _trying:
                _retire(name, rows.device, error, warn=True)
    return getattr(torch_backend, kernel)(rows, *arguments)


def load(name: str) -> Backend:
    return cast(Backend, importlib.import_module(f"{__package__}.{name}_backend"))


def why_not(name: str, device: torch.device, expected: bool = False) -> str | None:
    """Why this back end cannot serve this device, or None if it can. Each is tried once.

    An import proves nothing, because FlashInfer and Triton compile at their first call. To lack the package, or a GPU,
    is worth a warning only if this back end was `expected`.
    """
    if name == "torch":
        return None
    key = (name, _numbered(device))
    if key not in _verdicts:
        with _trying:
            try:
                if key not in _verdicts:
                    _trial(name, device)
                    _verdicts[key] = None
            except torch.OutOfMemoryError:
                raise
            except Exception as error:
                absent = isinstance(error, ModuleNotFoundError) and error.name == name
                _retire(name, device, error, warn=expected or (device.type == "cuda" and not absent))
    return _verdicts[key]


def _trial(name: str, device: torch.device) -> None:
    if name == "flashinfer" and device.type != "cuda":  # It would compile for a minute before it found out.
        raise RuntimeError("it needs a CUDA GPU")
    backend = load(name)
    padding = [0] * 12  # Most vocabularies are multiples of 16, and Triton compiles apart for those.
    probs = torch.tensor([[0.1, 0.4, 0.2, 0.3, *padding]], dtype=torch.float32, device=device)
    k, mass = torch.tensor([2], dtype=torch.int32), torch.tensor([0.6], dtype=torch.float64)
    best_two = torch.tensor([[0, 4 / 7, 0, 3 / 7, *padding]], dtype=torch.float32)
    for result in (
        backend.top_k_renorm_probs(probs, k),
        backend.top_p_renorm_probs(probs, mass),
        backend.top_k_mask_logits(probs.log(), k).softmax(-1),
    ):
        if not torch.allclose(result.cpu(), best_two, atol=1e-5):
            raise ArithmeticError("a trial call gave a wrong answer")
    if backend.inverse_cdf(probs, mass)[0].tolist() != [3]:
        raise ArithmeticError("a trial draw gave a wrong answer")
    found, expected = backend.summarise(probs.log()).cpu(), torch_backend.summarise(probs.log().cpu())
    if not torch.allclose(found.double(), expected, atol=1e-4):
        raise ArithmeticError("a trial summary gave a wrong answer")


def _retire(name: str, device: torch.device, error: Exception, warn: bool) -> None:
    key = (name, _numbered(device))
    if _verdicts.get(key) is not None:
        return
    _verdicts[key] = reason = (str(error).strip() or type(error).__name__).splitlines()[0]
    if warn:
        message = f"The {name} sampling kernels failed on {device}, so the next back end takes over: {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _numbered(device: torch.device) -> torch.device:
    """`cuda` and `cuda:0` are one device."""
    return torch.device(device.type, device.index or 0)
