"""`playground serve`: the page."""

import argparse
import logging
import sys


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("--port", type=_port, help="Left out, GRADIO_SERVER_PORT, or the first free one from 7860.")
    parser.add_argument("--host", help="Left out, GRADIO_SERVER_NAME or 127.0.0.1. 0.0.0.0 opens it to the network.")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help="A catalogue name, hub id, folder, model file, FILE.gguf or ollama:NAME to offer first. May be repeated.",
    )
    parser.add_argument("--wandb", action="store_true", help="Send each run's counts and time to Weights & Biases.")
    parser.add_argument("--open", action="store_true", help="Open the page in a browser.")


def execute(arguments: argparse.Namespace) -> int:
    from playground import ui
    from playground.engines.loading.catalogue import catalogue
    from playground.runs.service import runlog

    log = logging.getLogger("playground")
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
        log.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.setLevel(logging.INFO)
    log.propagate = False
    for problem in catalogue().problems:
        print(problem, file=sys.stderr)
    first_models = [catalogue().add(source).name for source in arguments.model]
    if arguments.wandb:
        runlog.enable_wandb()
    ui.serve(arguments.host, arguments.port, arguments.open, first_models)
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text[:6]) < 2**16:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 65535, not {text!r}")
    return int(text)
