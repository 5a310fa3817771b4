import json

import pytest
import torch

from playground.sampling.kernels import conformance, dispatch
from tests.backends import in_new_process, needs

pytestmark = needs("triton")

CONFORM = """
import torch
from playground.sampling.kernels import backend_name, conformance, dispatch
cpu = torch.device("cpu")
print(backend_name(cpu), conformance.failures(dispatch.load("triton"), cpu))
"""

COMPILE = """
import json, re, subprocess, tempfile, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from playground.sampling.kernels.triton_backend import BLOCK, WARPS, cut

for by_mass, renormalise in [(False, False), (False, True), (True, True)]:
    constants = dict(BY_MASS=by_mass, RENORMALISE=renormalise, BLOCK=BLOCK)
    types = dict(rows="*fp32", settings="*fp64" if by_mass else "*i32", out="*fp32", vocab="i32")
    source = ASTSource(cut, types | dict.fromkeys(constants, "constexpr"), constants)
    kernel = triton.compile(source, GPUTarget("cuda", {capability}, 32), dict(num_warps=WARPS))
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    registers, spilt = map(int, re.search(r"REG:(\\d+) STACK:(\\d+)", usage).groups())
    target = re.search(r"\\.target sm_(\\d+)", kernel.asm["ptx"])[1]
    print(json.dumps([int(target), registers * 32 * WARPS, spilt, kernel.metadata.shared]))
"""


def test_it_passes_its_trial_and_conforms_in_the_interpreter():
    assert in_new_process(CONFORM, TRITON_INTERPRET="1", PLAYGROUND_KERNELS="triton") == "triton []\n"


@pytest.mark.parametrize("capability", [75, 90, 120])
def test_it_compiles_and_fits_the_card(capability, tmp_path):
    code = COMPILE.format(capability=capability)
    kernels = in_new_process(code, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path)).splitlines()
    assert len(kernels) == 3
    for target, registers, spilt, shared in map(json.loads, kernels):
        assert target == capability
        assert registers <= 65_536
        assert spilt == 0
        assert shared <= 48 * 1024


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_conforms_on_a_gpu():
    assert conformance.failures(dispatch.load("triton"), torch.device("cuda")) == []
