"""`playground doctor`: what this machine has, and whether the code that depends on it gives the right answers.

It needs torch, transformers and numpy, and no weights or network. From a bare checkout: `python -m playground doctor`.
"""

import platform
from collections.abc import Callable
from functools import partial
from importlib import metadata

import torch

from playground.cli.doctor import timings
from playground.engines import gguf
from playground.engines.devices import best_device
from playground.kernels import backend_name, conformance, dispatch

PACKAGES = ("torch", "transformers", "triton", "flashinfer-python", "flash-attn", "vllm")


def main(full: bool = False) -> int:
    """0 if every check passed. A CPU gets only the report, unless `full` asks for a GPU's checks."""
    device = torch.device(best_device())
    _section("Machine")
    _line("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for description in _devices(device):
        _line("device", description)
    for package in PACKAGES:
        _line(package, _version(package))
    _line("llama-cpp-python", _llama_cpp())

    _section("Sampling kernels")
    reasons = {name: dispatch.why_not(name, device) for name in dispatch.BACKENDS}
    for name, reason in reasons.items():
        _line(name, "works" if reason is None else f"unavailable: {reason}")
    _line("in use", backend_name(device))
    if device.type == "cpu" and not full:
        print("\nThere is no GPU to check. `--full` runs the same checks on the CPU.")
        return 0

    failed = _check_all([name for name, reason in reasons.items() if reason is None], device)
    print(f"\nFailed: {', '.join(failed)}." if failed else "\nEvery check passed.")
    return int(bool(failed))


def _check_all(backends: list[str], device: torch.device) -> list[str]:
    from playground.cli.doctor import runs  # transformers takes seconds to import

    _section("Conformance")
    passed = {name: _check(name, partial(_conform, name, device)) for name in backends}
    sound = [name for name in backends if passed[name]]

    _section("Runs on random weights, against plain transformers")
    for dtype in runs.precisions(device):
        for run in (runs.sampling, runs.beam_search, runs.denoising):
            name = f"{run.__name__.replace('_', ' ')}, {str(dtype).removeprefix('torch.')}"
            passed[name] = _check(name, partial(run, device, dtype))

    _section(f"Timings on {timings.BATCH} x {timings.VOCAB:,}; the aim on a GPU is {timings.AIM}x the sort")
    for kernel in timings.SETTINGS:
        passed[kernel] = _check(kernel, partial(timings.compare, kernel, sound, device))
    return [name for name, ok in passed.items() if not ok]


def _check(name: str, check: Callable[[], str]) -> bool:
    try:
        _line(name, check())
    except Exception as error:  # One fault must not hide the next.
        _line(name, f"FAILED: {type(error).__name__}: {' '.join(str(error).split())[:600]}")
        return False
    return True


def _conform(name: str, device: torch.device) -> str:
    if failures := conformance.failures(dispatch.load(name), device):
        raise AssertionError("; ".join(failures))
    return f"ok: {sum(1 for _ in conformance.cases(device))} cases"


def _devices(device: torch.device) -> list[str]:
    if device.type != "cuda":
        return ["Apple GPU (mps)" if device.type == "mps" else f"CPU, torch threads: {torch.get_num_threads()}"]
    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return [
        f"{card.name}, sm_{card.major}{card.minor}, {card.total_memory / 2**30:.0f} GiB, CUDA {torch.version.cuda}"
        for card in cards
    ]


def _llama_cpp() -> str:
    if not gguf.is_installed():
        return f"not installed. For GGUF files: {gguf.INSTALL}"
    try:
        from playground.engines.gguf.library import api

        return f"{api.__version__}, built for {'a GPU' if api.llama_supports_gpu_offload() else 'the CPU only'}"
    except Exception as error:  # Its library may be missing, or of another release.
        return f"installed, but does not start: {' '.join(str(error).split())[:200]}"


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _section(title: str) -> None:
    print(f"\n{title}", flush=True)


def _line(name: str, finding: str) -> None:
    print(f"  {name:<24}{finding}", flush=True)
