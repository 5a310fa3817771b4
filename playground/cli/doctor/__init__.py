"""`playground doctor`. It must run where only torch and transformers are installed."""

import argparse


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("--full", action="store_true", help="Run a GPU's checks even on a CPU.")


def execute(arguments: argparse.Namespace) -> int:
    from playground.cli.doctor import report

    return report.main(arguments.full)
