"""A host that serves a denoiser from `playground train`."""

from playwright.sync_api import expect

from playground.cli import main
from scripts.local_server import local_server


def test_a_trained_model_opens_on_denoise_beside_its_perfect_denoiser(newcomer, tmp_path):
    (tmp_path / "lines.txt").write_text("New York\nNew York\nSan Diego\n")
    assert main(["train", str(tmp_path / "lines.txt"), "--out", str(tmp_path / "cities"), "--steps=20"]) == 0
    with local_server(arguments=["--model", str(tmp_path / "cities")]) as url:
        denoise = newcomer()
        denoise.page.goto(url)
        expect(denoise.on("denoise").panel()).to_contain_text("trained model", timeout=120_000)
        expect(denoise.panel()).to_contain_text("perfect denoiser")
        assert [it["perfect"] for it in denoise.run("Run 1,000 times").trace()["outputs"]] == [True, False]
        denoise.run("Use the perfect denoiser")
        expect(denoise.control("texts")).to_have_value("New York: 2\nSan Diego: 1")
        assert denoise.trace()["outputs"][0]["valid"]
