"""The process that runs one student's file. `marking.py` starts it, and reads what it leaves in a folder."""

import faulthandler
import json
import os
import random
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

import torch

from playground.decoding.stages.own.definition import DECODER, STAGE
from playground.decoding.stages.own.files import load
from playground.errors import PlaygroundError
from playground.lessons.homework.borrowing import imported
from playground.lessons.homework.check import check, stage_to_check
from playground.lessons.homework.check_decoder import check_decoder, decoder_to_check
from playground.lessons.homework.exercises import DECODERS
from playground.lessons.homework.report import REPORT_FILE, STACK_FILE, Report
from playground.lessons.homework.suite import suite
from playground.lessons.homework.ties import Ties
from playground.lessons.homework.toy_tables import toy_cases


def main(file: Path, against: str, name: str, ties: Ties, seconds: float, folder: Path) -> None:
    torch.set_num_threads(1)
    _ = toy_cases(DECODERS[against]) if against in DECODERS else suite(against)  # before the student's time starts
    torch.manual_seed(0)
    random.seed(0)
    with Path(os.devnull).open("w") as nowhere, (folder / STACK_FILE).open("w") as stack:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
        # Python writes down the line that it had reached, when it crashes and when the time is up.
        faulthandler.enable(stack)
        faulthandler.dump_traceback_later(seconds, exit=True, file=stack)
        try:
            report = _checked(file, against, name, ties)
            if names := imported(file.read_bytes()):
                report = replace(report, message=f"{report.message} The file imports {', '.join(names)}.")
        except PlaygroundError as error:
            report = Report(against, "error", str(error))
        (folder / REPORT_FILE).write_text(json.dumps(asdict(report)), encoding="ascii")
        os._exit(0)  # without waiting for any thread that the student's code started


def _checked(file: Path, against: str, name: str, ties: Ties) -> Report:
    role = DECODER if against in DECODERS else STAGE
    found = {name: it for name, it in load(file).items() if it.role == role}
    found = {name: found[name]} if name in found else found
    if role == DECODER:
        return check_decoder(decoder_to_check(found, against), against)
    return check(stage_to_check(found, against), against, ties)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], cast(Ties, sys.argv[4]), float(sys.argv[5]), Path(sys.argv[6]))
