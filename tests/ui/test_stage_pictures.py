"""Mirostat's and guidance's pictures, on toy tables that can be worked by hand."""

import pytest
from playwright.sync_api import expect

SURPRISE = "Each token's surprise"


@pytest.fixture
def table(revisit):
    return revisit("sampler").source("Toy model").unfold("setup")


def test_mirostat_shows_mu_moving_against_each_surprise_and_explains_a_step_with_its_own_mu(table):
    # Mu starts at 3 and rises by 1.5 after a sure token. At 4.5, b's four words (2 bits each) stay, so it falls by 0.5.
    # At 4, only x and y (1.02 bits) stay, and not z (5.6 bits). They then have 50% each, which is 1 bit.
    forks = "\n".join(f"{word}: x 0.49, y 0.49, z 0.02" for word in "cdef")
    table.set(table=f"a: b 1\nb: c 0.25, d 0.25, e 0.25, f 0.25\n{forks}", table_prompt="a", max_new_tokens=3)
    table.add("mirostat").set(mirostat_tau=1.5, mirostat_eta=1).run("Run")
    assert {series["name"]: pytest.approx(series["y"], abs=1e-5) for series in table.plotted(SURPRISE)} == {
        "surprise": [0, 2, 1],
        "average so far": [0, 1, 1],
        "tau": [1.5, 1.5, 1.5],
        "mu": [3, 4.5, 4],
    }
    picture = table.find("section.card", has_text="Mirostat: steering")
    expect(picture).to_contain_text("averages 1.00 bits, and tau is 1.5. At token 3, mu was 4.00 and the surprise 1.00")
    table.ask("Why not…", "z")
    expect(table.find(".lookup").first).to_contain_text("mu is 4.00 bits of surprise, so a token needs 6.3%")
    table.set(mirostat_eta=0.5)  # the same text would have led to 3 + 0.75 - 0.25
    expect(table.find(".lookup").first).to_contain_text("mu is 3.50 bits")

    table.press("Remove mirostat").run("Run")
    expect(picture).to_be_hidden()


def test_mirostat_says_when_the_model_is_too_sure_to_reach_tau(table):
    table.set(table="a: a 0.5, b 0.5\nb: a 0.5, b 0.5", table_prompt="a", max_new_tokens=30)
    sentence = table.find("section.card", has_text="Mirostat: steering").locator(".sentence")
    table.add("mirostat").set(mirostat_tau=5).run("Run")
    expect(sentence).to_contain_text("it cannot add surprise")
    table.set(mirostat_tau=1).run("Run")
    expect(sentence).to_contain_text("averages 1.00 bits, and tau is 1. At token 30")


def test_guidance_lays_the_model_the_contrast_and_the_result_side_by_side(table):
    # At a scale of 2 a token's weight is c² / u: 0.5² / 0.8, 0.4² / 0.1 and 0.1² / 0.1, which add up to 2.0125.
    table.set(table="wet: sun 0.5, rain 0.4, fog 0.1\ndry: sun 0.8, rain 0.1, fog 0.1", table_prompt="wet")
    table.add("guidance").set(negative_prompt="dry")
    picture = table.find("section.card", has_text="Guidance: the next token")
    cells = picture.locator("tbody td")
    expect(cells).to_have_text(["50%", "80%", "15.5%", "40%", "10%", "79.5%", "10%", "10%", "5%"])
    expect(picture.locator(".sentence")).to_contain_text("rain gains the most")
    widths = [bar.bounding_box()["width"] for bar in picture.locator("tbody tr").first.locator(".lane > *").all()]
    assert [width / widths[1] for width in widths] == pytest.approx([0.5 / 0.8, 1, 0.155 / 0.8], abs=0.01)

    table.set(plausibility=0.5)  # fog is under half of sun's 50%
    expect(cells).to_have_text(["50%", "80%", "16.3%", "40%", "10%", "83.7%", "10%", "10%", "removed"])
    table.press("Remove guidance")
    expect(picture).to_be_hidden()
