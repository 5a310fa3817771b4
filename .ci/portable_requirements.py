"""Print the requirements of the named, installed packages, less those that need CUDA or pin torch."""

import re
import sys
from importlib.metadata import requires

LEFT_OUT = re.compile(
    r"torch|nvidia|cuda|nccl|nvtx|pynv|flashinfer|humming|quack|tilelang|tokenspeed|fastsafetensors|instanttensor",
    re.IGNORECASE,
)

for package in sys.argv[1:]:
    for requirement in requires(package) or ():
        if not LEFT_OUT.match(requirement) and "extra ==" not in requirement:
            print(requirement)
