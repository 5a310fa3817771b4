import urllib.request

import pytest
from gradio_client import Client

TODAY = {"kind": "sample", "model": "gpt2", "prompt": "Today is", "preset": "greedy", "max_new_tokens": 5}


@pytest.fixture(scope="module")
def post(served):
    client = Client(served, verbose=False)
    yield lambda request: client.predict(request, api_name="/run")
    client.close()


def test_run_takes_a_request_and_returns_its_trace(post):
    trace = post(TODAY | {"seed": 2**63 - 1})
    assert trace["outputs"][0]["token_ids"] == [262, 1110, 618, 356, 460]
    assert (trace["format"], trace["request"]["seed"], len(trace["steps"])) == (1, 2**63 - 1, 5)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (TODAY | {"top_p": 1.5}, "top_p"),
        (TODAY | {"temprature": 1}, "temperature"),
        (TODAY | {"model": "openai-community/gpt2"}, "not in the catalogue"),
        (TODAY | {"model": "."}, "not in the catalogue"),
        ({"kind": "compare", "runs": {"a": TODAY}, "judge": "distilbert/distilgpt2"}, "not in the catalogue"),
        ({"kind": "infill", "model": "gpt2"}, "gpt2"),
        ('{"kind": "sample", "temperature": NaN}', "temperature"),
        ('{"kind": ', "not valid JSON"),
        ([1, 2], "JSON object"),
    ],
)
def test_a_refusal_is_one_line_and_the_server_keeps_serving(post, given, named):
    error = post(given)["error"]
    assert named in error
    assert "\n" not in error
    assert post({"kind": "distribution", "probs": [1]})["outputs"][0]["kept"] == 1


def test_the_log_has_each_run_and_none_of_its_text(post, server_log):
    post(TODAY | {"prompt": "Xylophone quokka"})
    log = server_log.read_text()
    assert "kind=sample model=openai-community/gpt2" in log
    assert "quokka" not in log


def test_scripts_are_compressed_and_not_sent_twice(served):
    url = f"{served}/playground/js/chart.js"
    with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})) as response:
        assert response.read(2) == b"\x1f\x8b"
    with pytest.raises(urllib.error.HTTPError, match="304"):
        urllib.request.urlopen(urllib.request.Request(url, headers={"If-None-Match": response.headers["ETag"]}))
