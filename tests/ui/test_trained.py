"""A host that serves a denoiser from `playground train`, and the same with a chat template."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from scripts.local_server import local_server

CITIES = Path(__file__).parents[1] / "frozen" / "diffusion" / "trained"
CHATTY = f"""
source = '{CITIES}'
kind = "masked"
chat = true
chat_template = "<s>{{{{ messages[-1].content }}}}"
"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    (models / "chatty.toml").write_text(CHATTY)
    with local_server({"PLAYGROUND_MODELS_DIR": str(models)}, arguments=["--model", "chatty"]) as url:
        yield url


@pytest.fixture
def denoise(newcomer, url):
    visitor = newcomer()
    visitor.page.goto(url)
    expect(visitor.on("denoise").panel()).to_contain_text("trained model", timeout=120_000)
    return visitor


def test_a_trained_model_opens_on_denoise_beside_its_perfect_denoiser(denoise):
    expect(denoise.panel()).to_contain_text("perfect denoiser")
    assert [it["perfect"] for it in denoise.run("Run 1,000 times").trace()["outputs"]] == [True, False]
    denoise.run("Use the perfect denoiser")
    expect(denoise.control("texts")).to_have_value("New York: 7\nSan Diego: 3")
    assert denoise.trace()["outputs"][0]["valid"]


def test_a_reply_can_be_answered_and_the_turns_survive_a_reload(denoise):
    denoise.source("Continue").set(as_chat=True, prompt="San", max_new_tokens=2).run("Denoise")
    reply = denoise.trace()["outputs"][0]["text"]
    assert reply.strip() == "Diego"
    denoise.press("Answer this reply").set(prompt="New").run("Denoise").reload()
    expect(denoise.find(".denoise-turns p")).to_have_text(["user: San", "assistant: Diego"])
    trace = denoise.run("Denoise").trace()
    assert [it["content"] for it in trace["request"]["messages"]] == ["San", reply, "New"]
    assert trace["outputs"][0]["text"].strip() == "York"
