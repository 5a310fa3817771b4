import json
import math

import pytest
import torch

from playground.kernels import conformance, dispatch
from tests.backends import TRITON_DEVICES, in_new_process, needs, on_gpu

pytestmark = needs("triton")

CONFORM = """
import torch
from playground.kernels import backend_name, conformance, dispatch
cpu = torch.device("cpu")
print(backend_name(cpu), conformance.failures(dispatch.load("triton"), cpu))
"""

# Our own launch, as far as the point where the card would be handed the kernel.
COMPILE = """
import json, re, subprocess, tempfile, types, torch, triton
from triton.backends.compiler import GPUTarget
from playground.engines.running.gpu_path import kernels
from playground.engines.running.gpu_path.places import Places
from playground.kernels import triton_backend, triton_summary
from playground.kernels.arguments import checked

card = GPUTarget("cuda", {capability}, 32)
driver = dict(get_current_device=lambda: 0, get_current_stream=lambda device: 0, get_current_target=lambda: card)
triton.runtime.driver.set_active(types.SimpleNamespace(**driver))
run, compiled = triton.JITFunction.run, {{}}

def compile_only(function, *args, **options):
    kernel = run(function, *args, **options | dict(warmup=True))
    compiled[kernel.hash] = kernel

triton.JITFunction.run = compile_only

for vocab in (50_257, 151_936):  # Triton compiles apart for multiples of 16.
    rows = torch.ones(2, vocab)
    for name in ("top_k_mask_logits", "top_p_renorm_probs"):
        getattr(triton_backend, name)(*checked(name, rows, [0, 1]))
    triton_backend.inverse_cdf(rows, torch.zeros(2, dtype=torch.float64))
    triton_summary.summarise(rows)

half = torch.float16 if {capability} < 80 else torch.bfloat16
x = torch.ones(2, 1024, dtype=half)
norm = types.SimpleNamespace(weight=torch.ones(128, dtype=half), variance_epsilon=0.1)
pool, index = torch.ones(2, 16, 2, 128, dtype=half), torch.zeros(2, dtype=torch.long)
kernels.add_and_norm(x, x, norm)
kernels.gate(x)
queries = kernels.rotate_and_store(x.view(2, 8, 128), (x, x), (norm, norm), pool, index)
kernels.attend(queries, pool, Places(*[index] * 4), 1.0, None)

for kernel in compiled.values():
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
    assert len(kernels) == 15
    for target, registers, spilt, shared in map(json.loads, kernels):
        assert target == capability
        assert registers <= 65_536
        assert spilt == 0
        assert shared <= 48 * 1024


@on_gpu
def test_it_conforms_on_a_gpu():
    assert conformance.failures(dispatch.load("triton"), torch.device("cuda")) == []


@pytest.mark.parametrize("device", TRITON_DEVICES)
@pytest.mark.parametrize("vocab", [5, 9000])
@pytest.mark.parametrize("keyed", [False, True])
def test_a_dart_hits_the_column_that_a_sort_finds(vocab, keyed, device):
    """Wide ties span several chunks, and the last rows have a dart at each end."""
    generator = torch.Generator().manual_seed(vocab)
    noise = torch.randn(6, vocab, generator=generator) * 2
    probs = torch.cat([noise[:2], noise[2:].round()]).softmax(-1).masked_fill(noise < -3, 0)
    shares = torch.cat(
        [torch.rand(4, generator=generator, dtype=torch.float64), torch.tensor([0, 1 - 2**-53], dtype=torch.float64)]
    )
    keys = -noise.abs().round() if keyed else None
    columns, before = dispatch.load("triton").inverse_cdf(probs.to(device), shares, keys.to(device) if keyed else None)
    for row, column, share, start in zip(range(6), columns.tolist(), shares.tolist(), before.tolist(), strict=True):
        ranking, chances = (
            (keys if keyed else probs)[row].tolist(),
            (probs[row].double() / probs[row].double().sum()).tolist(),
        )
        order = sorted(range(vocab), key=lambda token: -ranking[token])
        earlier = math.fsum(chances[token] for token in order[: order.index(column)])
        assert chances[column] > 0
        assert earlier - 1e-12 <= share < earlier + chances[column] + 1e-12
        assert start == pytest.approx(earlier, abs=1e-12)


@pytest.mark.parametrize("device", TRITON_DEVICES)
def test_a_summary_holds_what_the_definitions_give(device):
    from playground.kernels.triton_summary import summarise

    logits = torch.randn(3, 9000, generator=torch.Generator().manual_seed(0)) * 5
    logits[1, :8200], logits[2, 1:] = -math.inf, -math.inf  # whole chunks with nothing in play
    for row, found in zip(logits.double(), summarise(logits.to(device)).tolist(), strict=True):
        alive = row[row.isfinite()]
        entropy = -(alive.softmax(0) * alive.softmax(0).log2()).sum()
        expected = [alive.max(), (alive - alive.max()).exp().sum(), entropy, len(alive), alive.min()]
        assert found == pytest.approx(list(map(float, expected)), rel=1e-5)
