"""Run by test_zerogpu.py in a process of its own, since `spaces` changes torch for good.

Its emulation keeps "cuda" tensors on the CPU, and raises as CUDA does when an operation mixes devices.
"""

import json
import sys
import threading
import warnings

import torch

from playground.engines.loading.registry import registry
from playground.runs.requests import parse
from playground.runs.service import run, zerogpu
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS


def slide():
    small = parse({"kind": "sample", "prompt": "the", "max_new_tokens": 2})
    print("on the server's own threads", run.run_to_end(small, Caller()).model.device)
    ROWS.get = lambda *_: torch.arange(384.0)
    request = parse({"kind": "distribution", "model": "qwen3-0.6b", "prompt": "the"})
    trace = run.run_to_end(request, Caller(cached_only=True))
    print("slider", trace.request.model, trace.model.kernels)


if torch.version.cuda is None:  # `spaces` reads these as it is imported, and a CPU build of torch lacks them.
    torch.version.cuda, torch._C._cuda_init, torch.cuda._is_in_bad_fork = "12.8", None, bool
zerogpu.prepare()
for loaded in sorted(registry().resident(), key=lambda loaded: loaded.name):
    print(loaded.name, loaded.device, loaded.precision)

# The emulation is meant for loading. With these changes it can run a model too.
sys.modules["spaces.zero.torch.patching"].dispatch_mode.__exit__(None, None, None)
torch.Tensor.pin_memory = lambda tensor: tensor
torch.inference_mode = torch.no_grad
torch.Tensor.is_cpu = property(lambda tensor: tensor.device.type == "cpu")
registry().after_fork()  # as in a worker, where one thread runs all of a request's models
for request in json.loads(sys.argv[1]):
    print(request["kind"], run.run_to_end(parse(request), Caller()).model.device)

warnings.simplefilter("error", RuntimeWarning)  # which trying a GPU kernel in this process would give
threading.Thread(target=slide).start()  # Like the page's threads, this one is outside the emulation.
