from tests.backends import in_new_process

BARE = """
import runpy, socket, sys
for name in "gradio pydantic cachetools chardet plotly numba accelerate psutil vllm flashinfer".split():
    sys.modules[name] = None
sys.modules.update(dict.fromkeys(["pydantic_core", "jsonschema", "referencing"]))
socket.socket.connect = lambda *_: sys.exit("the network was used")
sys.argv = ["benchmarks.gpu", "--rehearse", "--repeats", "1"]
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


def test_the_rehearsal_checks_results_and_prints_every_row_with_no_page_no_weights_and_no_network(tmp_path):
    report = in_new_process(BARE, HF_HOME=str(tmp_path), TRITON_INTERPRET="0", CUDA_VISIBLE_DEVICES="")
    assert "The fixed step is on, and the batched sampler is on." in report
    assert report.count("log-probabilities are within") == 2
    for row in ("One stream", "30 streams", "4 beams,", "Top-p on 1 x", "Top-p on 32 x"):
        assert f"\n| {row} " in report
