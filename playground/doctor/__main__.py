import argparse

from playground.doctor import main
from playground.errors import PlaygroundError

parser = argparse.ArgumentParser("python -m playground.doctor", description="Check the device and the back ends.")
parser.add_argument("--full", action="store_true", help="run a GPU's checks even on a CPU")
try:
    raise SystemExit(main(parser.parse_args().full))
except PlaygroundError as error:
    parser.error(str(error))
