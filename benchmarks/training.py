"""Train a denoiser with the defaults on each file, and count the valid lines that `infill` then writes."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import playground
from playground.paths import ASSETS

LEAST_VALID, MOST_SECONDS = 0.95, 180
POLICIES = ("confidence", "random")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    files = [ASSETS / "texts" / "sudoku.txt", ASSETS / "texts" / "sums.txt"]
    parser.add_argument("files", nargs="*", type=Path, default=files, help="by default, the grids and the sums")
    parser.add_argument("--seed", type=int, default=0, help="of the training (default 0)")
    parser.add_argument("--runs", type=int, default=300, help="for each policy (default 300)")
    arguments = parser.parse_args()

    print(f"| File | Training | {' | '.join(f'Valid, by {policy}' for policy in POLICIES)} |\n|---|---|---|---|")
    met = True
    for file in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "playground", "train", file, "--out", folder, f"--seed={arguments.seed}"]
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=sys.stderr)
            seconds = time.perf_counter() - started
            lines = file.read_text(encoding="utf-8").splitlines()
            shares = [valid_share(folder, lines, policy, arguments.runs) for policy in POLICIES]
        print(f"| {file.name} | {seconds:.0f} s | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
        met &= min(shares) >= LEAST_VALID and seconds < MOST_SECONDS
    return int(not met)


def valid_share(folder: str, lines: list[str], policy: str, runs: int) -> float:
    """One word a pass, at temperature 1, with the lengths of the file's lines in turn."""
    valid = 0
    for seed in range(runs):
        words = len(lines[seed % len(lines)].split())
        request = {"kind": "infill", "model": folder, "text": f"[gap {words}]", "steps": words, "policy": policy}
        valid += playground.run(request | {"temperature": 1, "seed": seed}).outputs[0].text in lines
    return valid / runs


if __name__ == "__main__":
    sys.exit(main())
