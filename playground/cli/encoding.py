"""`--encoding`, for the commands that read a file."""

import argparse
import sys

from playground.files.charsets import Decoded


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="The file's encoding, such as cp1250. [default: a guess]")


def tell_encoding(decoded: Decoded) -> None:
    if notice := decoded.notice():
        print(f"playground: {notice} If that is wrong, choose another with --encoding.", file=sys.stderr)
