"""One record for each run: its kind, model, token counts and time. No text ever gets here."""

import atexit
import logging
import os
import threading
from typing import Any

from playground.errors import PlaygroundError

log = logging.getLogger("playground")

_wandb_run: Any = None
_OWNER = os.getpid()  # A forked worker must not write to its parent's connection.
_sending = threading.Lock()


def log_run(kind: str, model: str | None, prompt_tokens: int, new_tokens: int, latency_ms: float, outcome: str) -> None:
    record = {
        "kind": kind,
        "model": model or "none",
        "prompt_tokens": prompt_tokens,
        "new_tokens": new_tokens,
        "latency_ms": round(latency_ms, 1),
        "outcome": outcome,
    }
    log.info("run %s", " ".join(f"{name}={value}" for name, value in record.items()))
    if (run := _wandb_run) is not None and os.getpid() == _OWNER:
        try:
            with _sending:
                run.log(record)
        except Exception as error:  # A visitor's run must not fail because its record could not be sent.
            log.warning("Weights & Biases did not take a record: %s", type(error).__name__)


def enable_wandb() -> None:
    """Send each record to Weights & Biases too. Its own variables, such as WANDB_PROJECT and WANDB_MODE, apply."""
    global _wandb_run
    if _wandb_run is not None:
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        import wandb
    except ImportError:
        raise PlaygroundError('--wandb needs the wandb extra. In the checkout, run: pip install ".[wandb]"') from None

    # Left alone, wandb also uploads the console, the command line and the code, and a prompt can be in any of them.
    records_only = wandb.Settings(
        console="off",
        silent=True,
        save_code=False,
        disable_code=True,
        disable_git=True,
        disable_job_creation=True,
        host="playground",
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
    )
    try:
        _wandb_run = wandb.init(project=os.environ.get("WANDB_PROJECT", "decoding-playground"), settings=records_only)
    except wandb.Error as error:
        raise PlaygroundError(
            f"--wandb could not start ({type(error).__name__}). Run `wandb login`, or set WANDB_MODE=offline."
        ) from error
    atexit.register(finish_wandb)


def finish_wandb() -> None:
    """Send the records that are still waiting, if there are any."""
    if _wandb_run is not None:
        _wandb_run.finish()
