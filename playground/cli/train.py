"""`playground train`: learn a file's lines, and show how it is going."""

import argparse
import itertools
import shlex
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from playground.cli.encoding import add_encoding, tell_encoding
from playground.cli.progress import ProgressLine
from playground.cli.terminal import Screen
from playground.engines.training import folder as folders
from playground.files.charsets import decode
from playground.files.files import read_file, upload_limit
from playground.files.training_lines import training_lines
from playground.wording import count

if TYPE_CHECKING:  # `--help` and a refusal should not wait for torch
    from playground.engines.training.trainer import Trainer

STEPS = 2500
REPORTS, SAMPLES = 10, 100
CURVE_WIDTH, CURVE_HEIGHT = 60, 10


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("file", metavar="FILE", help="A text file, with one example on each line.")
    parser.add_argument(
        "--out", metavar="FOLDER", required=True, help="A new or empty folder, or one that this command made before."
    )
    parser.add_argument("--steps", type=_whole(1), default=STEPS, help=f"How long to train. [default: {STEPS}]")
    parser.add_argument("--seed", type=_whole(0), default=0, help="Sets the first weights and the masks. [default: 0]")
    add_encoding(parser)


def execute(arguments: argparse.Namespace) -> int:
    decoded = decode(read_file(arguments.file, upload_limit()), arguments.encoding)
    tell_encoding(decoded)
    texts, folder = Counter(training_lines(decoded.text)), Path(arguments.out).expanduser()
    folders.prepare(folder)

    from playground.engines.training.trainer import Trainer

    trainer, screen = Trainer(texts, arguments.seed), Screen()
    with _ctrl_c() as stop:
        screen.show(
            f"Learning {count(texts.total(), 'line')}, with {count(trainer.model.shape.vocab, 'token')} and "
            f"{count(trainer.weights, 'weight')}, on {trainer.device}. Ctrl-C stops early and keeps the model."
        )
        _train(trainer, arguments.steps, stop)
        stopped = len(trainer.losses) < arguments.steps
        if stopped and folders.is_trained(folder):
            earlier, folder = folder, _free_beside(folder.resolve())
            screen.show(f"The earlier model in {earlier} is kept, since this one is unfinished.")
        trainer.save(folder)

    screen.show("\n".join(["", *loss_curve(trainer.losses), ""]))
    screen.show(f"Saved in {folder} after {count(len(trainer.losses), 'step')}. To open it on Denoise:")
    screen.show(f"  playground serve --model {shlex.quote(str(folder.resolve()))}")
    if stopped:
        raise KeyboardInterrupt
    return 0


def _train(trainer: "Trainer", steps: int, stop: threading.Event) -> None:
    every = max(steps // REPORTS, 1)
    with ProgressLine("Training") as progress:
        progress.print(f"\n{'step':>6}  {'loss':>5}  {f'of {SAMPLES} samples':>15}  one of them")
        for step, loss in enumerate(trainer.train(steps), 1):
            progress.report(f"step {step:,} of {steps:,}, loss {loss:.2f}", step / steps)
            if step % every == 0 or step == steps:
                samples, recent = trainer.samples(SAMPLES), fmean(trainer.losses[-every:])
                known = sum(sample in trainer.texts for sample in samples)
                progress.print(f"{step:>6,}  {recent:5.2f}  {known:>3} in the file  {samples[0]}")
            if stop.is_set():
                return


def loss_curve(losses: Sequence[float]) -> list[str]:
    """A chart in plain characters. Each column is the mean of its steps."""
    columns = min(CURVE_WIDTH, len(losses))
    edges = [column * len(losses) // columns for column in range(columns + 1)]
    means = [fmean(losses[start:end]) for start, end in itertools.pairwise(edges)]
    low, gap = min(means), (max(means) - min(means)) / (CURVE_HEIGHT - 1)
    heights = [round((mean - low) / gap) if gap else 0 for mean in means]
    rows = [
        f"{low + row * gap:6.2f} |{''.join('*' if height == row else ' ' for height in heights)}".rstrip()
        for row in range(max(heights), -1, -1)
    ]
    return ["  loss", *rows, f"{'':7}+{'-' * columns} step {len(losses):,}"]


@contextmanager
def _ctrl_c() -> Iterator[threading.Event]:
    """Ctrl-C only sets the event, so that it cannot cut a step or a save in half."""
    pressed = threading.Event()
    before = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)


def _free_beside(folder: Path) -> Path:
    names = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(name for name in names if not name.exists())


def _whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or len(text) > 9 or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to 999999999, not {text!r}")
        return int(text)

    return read
