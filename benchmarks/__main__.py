"""Measure us beside the baselines, and print the table that docs/performance.md holds."""

import argparse
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import torch
import transformers

from benchmarks import alone, constraints, gguf_race, page, speculation
from benchmarks.contest import HEADING

ROWS = {
    "greedy": alone.greedy,
    "top-p": alone.top_p,
    "beams": alone.beams,
    "llama.cpp": gguf_race.rows,
    "search": alone.search,
    "translation": alone.translation,
    "infill": alone.infill,
    "sudoku": alone.sudoku,
    "decided": alone.decided,
    "chain": alone.chain,
    "score": alone.score,
    "tenth-turn": alone.tenth_turn,
    "speculation": speculation.small_for_large,
    "lookup": speculation.lookup,
    "class": page.classroom,
    "schema": constraints.one_stream,
    "schemas": constraints.classroom,
    "knob": page.knob,
    "long-run": alone.long_run,
    "bytes": page.bytes_sent,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--repeats", type=int, default=5, help="timed rounds of each row (default 5)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}: choose from {', '.join(ROWS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    print(f"{_machine()}\n\n{HEADING}", flush=True)
    missed = False
    for name in arguments.rows or ROWS:
        for line in ROWS[name](arguments.repeats):
            print(line, flush=True)
            missed |= line.met is False
    return int(missed)


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip(": \t")
    busy = psutil.cpu_percent(interval=1)
    return (
        f"{processor}, {os.cpu_count()} cores ({busy:.0f}% busy beforehand), Python {platform.python_version()}, "
        f"torch {torch.__version__}, transformers {transformers.__version__}."
    )


if __name__ == "__main__":
    sys.exit(main())
