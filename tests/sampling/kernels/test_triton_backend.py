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

# Our own launch, as far as the point where the card would be handed the kernel.
COMPILE = """
import json, re, subprocess, tempfile, types, torch, triton
from triton.backends.compiler import GPUTarget
from playground.sampling.kernels import triton_backend
from playground.sampling.kernels.arguments import checked

card = GPUTarget("cuda", {capability}, 32)
driver = dict(get_current_device=lambda: 0, get_current_stream=lambda device: 0, get_current_target=lambda: card)
triton.runtime.driver.set_active(types.SimpleNamespace(**driver))
run, compiled = triton_backend.cut.run, []
triton_backend.cut.run = lambda *args, **options: compiled.append(run(*args, **options | dict(warmup=True)))

for vocab in (1, 50_257, 151_936):  # Triton compiles apart for 1 and for multiples of 16.
    for name in ("top_k_mask_logits", "top_k_renorm_probs", "top_p_renorm_probs"):
        getattr(triton_backend, name)(*checked(name, torch.ones(2, vocab), 1))

for kernel in compiled:
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
    registers, spilt = map(int, re.search(r"REG:(\\d+) STACK:(\\d+)", usage).groups())
    target = re.search(r"\\.target sm_(\\d+)", kernel.asm["ptx"])[1]
    print(json.dumps([int(target), registers * 32 * kernel.metadata.num_warps, spilt, kernel.metadata.shared]))
"""


def test_it_passes_its_trial_and_conforms_in_the_interpreter():
    assert in_new_process(CONFORM, TRITON_INTERPRET="1", PLAYGROUND_KERNELS="triton") == "triton []\n"


@pytest.mark.parametrize("capability", [75, 90, 120])
def test_it_compiles_and_fits_the_card(capability, tmp_path):
    code = COMPILE.format(capability=capability)
    kernels = in_new_process(code, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path)).splitlines()
    assert len(kernels) == 9
    for target, registers, spilt, shared in map(json.loads, kernels):
        assert target == capability
        assert registers <= 65_536
        assert spilt == 0
        assert shared <= 48 * 1024


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_conforms_on_a_gpu():
    assert conformance.failures(dispatch.load("triton"), torch.device("cuda")) == []
