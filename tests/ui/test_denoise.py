import re

import pytest
from playwright.sync_api import expect

from playground.decoding.denoise.policies import POLICIES
from tests.ui.visitor import AWKWARD


@pytest.fixture
def denoise(revisit):
    return revisit("denoise")


def story(denoise):
    return denoise.find(".story")


def cell(denoise, step, position):
    return denoise.find(f'.cell[data-key="{step - 1}.{position - 1}"]')


def test_infill_plays_step_by_step_and_each_cell_says_why(denoise):
    expect(denoise.find(".input")).to_contain_text("not trained as a diffusion model")
    denoise.run("Denoise")
    expect(story(denoise)).to_have_text(
        "To make a good cup of tea, pour a cup of water into the pot and wait for three minutes."
    )
    order = [
        key.split(".")[1] for key in denoise.find(".committed").evaluate_all("all => all.map(it => it.dataset.key)")
    ]
    assert [int(position) + 1 for position in order] == [2, 4, 5, 1, 3, 7, 6, 8]
    denoise.find(".stepper input").fill("2")
    expect(story(denoise).locator(".mask")).to_have_count(6)
    cell(denoise, 1, 1).click()
    expect(denoise.find(".cellcard .sentence")).to_contain_text("Not yet")
    expect(denoise.find(".cellcard .sentence")).to_contain_text("ranks 3 of 8")
    denoise.press("Play")
    expect(story(denoise).locator(".mask")).to_have_count(0)


@pytest.mark.parametrize(
    ("policy", "filling", "remaining"),
    [
        ("confidence", " looked in the light for a few minutes", [7, 5, 3, 0]),
        ("left to right", " went to the bathroom to brush her teeth", [7, 5, 3, 0]),
        ("adaptive", " looked around the room for a few minutes", [7, 4, 1, 0]),
    ],
)
def test_each_policy_fills_in_its_own_way(denoise, policy, filling, remaining):
    denoise.set(prefix="She opened the door and", suffix="before going to bed.", steps=4).choose("policy", policy)
    if policy == "adaptive":
        denoise.set(threshold=0.15)
    expect(story(denoise.run("Denoise"))).to_contain_text(filling)
    cosine, left = ([y for y in line["y"] if y is not None] for line in denoise.plotted("Masks left"))
    assert left == [8, *remaining]
    assert cosine == pytest.approx([8, 7.391, 5.657, 3.061, 0], abs=1e-3)


def test_tokens_filled_together_clash_and_masking_one_again_mends_it(denoise):
    denoise.set(prefix="The largest city in the United States is", suffix=".", missing_tokens=2, steps=1).run("Denoise")
    expect(story(denoise)).to_contain_text("New Francisco.")
    denoise.run("Check for clashes")
    expect(denoise.find(".clashes")).to_contain_text("prefers  York")
    story(denoise).locator(".token").nth(1).click()
    denoise.run("Mask this word again")
    expect(story(denoise)).to_contain_text("New York.")
    cell(denoise, 1, 2).click()
    denoise.run(lambda: denoise.ask("Pin", "Orleans"))
    expect(story(denoise)).to_contain_text("New Orleans.")
    expect(story(denoise).locator(".forced")).to_have_count(2)


def test_a_pinned_token_stays_while_the_rest_is_denoised_again(denoise):
    cell(denoise, 1, 1).click()
    other = denoise.find(".cellcard button.take").nth(2)
    word = other.text_content()
    denoise.run(other.click)
    expect(story(denoise).locator(".token").first).to_have_text(word)
    assert denoise.trace()["outputs"][0]["remaining"] == [6, 5, 4, 3, 2, 1, 0]
    expect(denoise.find(".workspace .outdated")).to_be_hidden()
    assert len(denoise.run("Denoise").trace()["request"]["pins"]) == 1
    expect(denoise.set(missing_tokens=1).find(".workspace .outdated")).to_be_visible()

    expect(denoise.find(".pins")).to_contain_text("will drop your 1 pin")
    denoise.run("Denoise").run(denoise.find(".cellcard button.take").first.click)
    expect(denoise.find(".cellcard")).to_contain_text("Every position is pinned")
    expect(denoise.find(".stepper")).to_be_hidden()


def test_several_gaps_keep_their_text_and_no_gap_is_refused(denoise):
    denoise.source("Several gaps").set(text=f"{AWKWARD} The [gap 2] sat on the [gap 1]. [MASK]").run("Denoise")
    expect(story(denoise).locator(".given")).to_have_text([f"{AWKWARD} The", " sat on the", ". [MASK]"])
    expect(story(denoise).locator(".token")).to_have_count(3)
    denoise.set(text="Nothing is missing.").run("Denoise")
    expect(denoise.find(".error")).to_contain_text("Text with gaps has no gap")
    expect(denoise.control("text")).to_have_value("Nothing is missing.")


def test_a_continuation_shows_its_blocks_and_its_window(denoise):
    denoise.source("Continue").unfold("draw").set(prompt="The history of Rome", max_new_tokens=18, block_size=6)
    denoise.set(window=16, continue_allow_eos=False).run("Denoise")
    expect(story(denoise).locator(".boundary")).to_have_count(3)
    expect(denoise.find(".heat caption")).to_have_text(["Block 1", "Block 2", "Block 3"])
    expect(denoise.find(".underline")).to_contain_text("The first 8 tokens")  # 4 + 18 + 2 - 16
    expect(story(denoise).locator(".token.outside")).to_have_count(4)
    assert len(denoise.plotted("Confidence by step and position")[1]["x"]) == 18


def test_policies_and_steps_are_compared(denoise):
    denoise.set(steps=4).unfold("policies", "quality").run("Compare the policies")
    rows = denoise.panel("policies").locator("tbody tr")
    expect(rows.locator("strong")).to_have_text([name.replace("_", " ") for name in POLICIES])
    expect(rows.nth(3)).to_contain_text(" put a cup of tea in the microwave")
    expect(rows.nth(4)).to_contain_text(" put the tea in a glass of water")

    denoise.run("Plot steps against quality")
    expect(denoise.panel("quality")).to_contain_text("perplexity under smollm2-135m")
    [line] = denoise.plotted("The decoders compared")
    assert line["x"] == [0, 1, 2, 3]
    expect(denoise.page.get_by_role("img", name="The decoders compared").locator(".x-ticks text")).to_have_text(
        ["1", "2", "4", "8"]
    )
    assert line["y"][0] > line["y"][-1]


def test_stop_keeps_the_steps_so_far(denoise):
    denoise.set(missing_tokens=64, steps=64).press("Denoise")
    expect(denoise.find(".stepper .where")).to_have_text(re.compile(r"Step ([1-79]|\d\d) of"), timeout=120_000)
    denoise.press("Stop").settle()
    expect(denoise.find(".status").first).to_contain_text("Stopped")
    expect(story(denoise).locator(".mask")).to_have_count(denoise.trace()["steps"][-1]["remaining"])


def test_a_long_continuation_keeps_the_step_on_show_in_view(denoise):
    denoise.source("Continue").set(prompt="Rome is old.\n" * 12, max_new_tokens=4, block_size=2).run("Denoise")
    for step in ("4", "1"):
        denoise.find(".stepper input").fill(step)
        expect(story(denoise).locator(".fresh")).to_be_in_viewport()


def test_a_typed_pin_gets_its_space_whatever_the_candidate_was(denoise):
    cell(denoise, 1, 5).click()
    denoise.run(lambda: denoise.ask("Pin", "milk"))
    expect(story(denoise).locator(".forced")).to_have_text([" milk"])


def test_two_cities_clash_and_a_thousand_runs_show_the_hidden_temperature(denoise):
    expect(story(denoise.run("Two cities"))).to_have_text("New Diego")
    expect(denoise.panel()).to_contain_text("It went wrong at step 1")
    expect(story(denoise).locator(".clashing")).to_have_count(2)
    expect(denoise.find(".workspace .outdated")).to_be_hidden()

    denoise.set(steps=2, texts=f"New York 70%\n{AWKWARD.split()[0]} Diego 30%").run("Run 1,000 times")
    [tally] = denoise.trace()["outputs"]
    assert [it["runs"] for it in tally["texts"]] == pytest.approx([910, 90], abs=45)
    expect(denoise.panel()).to_contain_text("“New York” has a true probability of 70%")
    expect(denoise.find(".workspace .outdated")).to_be_hidden()
    denoise.run(denoise.find(".tally button.take").nth(1).click)
    expect(story(denoise)).to_have_text("<b>x</b> Diego")

    denoise.unfold("validity").run("Plot valid texts against passes")
    lines = denoise.plotted("Each policy's share of valid texts")
    expect(denoise.page.get_by_role("img", name="Each policy's share of valid texts")).to_be_in_viewport(ratio=0.5)
    assert len(lines) == len(POLICIES)
    assert (lines[0]["x"], lines[0]["y"]) == ([1, 2], [pytest.approx(0.58, abs=0.17), 1])
    denoise.set(texts="New York: 1\nRome: 1").run("Denoise")
    expect(denoise.panel().locator(".error")).to_contain_text("Give every text the same number")


def test_a_sudoku_fills_a_grid_and_a_policy_shows_only_its_own_controls(denoise):
    expect(denoise.run("Sudoku").find(".story.square .token")).to_have_count(16)
    for policy, shown in (("entropy bound", {"entropy_bound"}), ("ancestral", {"steps", "remask"})):
        denoise.choose("policy", policy)
        for key in ("steps", "threshold", "entropy_bound", "remask"):
            expect(denoise.control(key)).to_be_visible(visible=key in shown)
    denoise.set(remask=0.5, texts_text="1 2 [gap 14]").run("Denoise")
    expect(story(denoise).locator(".given")).to_have_text(["1", "2"])
    denoise.find(".cell.remasked").first.click()
    expect(denoise.find(".cellcard .sentence")).to_contain_text("Masked again")
    steps = denoise.trace()["steps"]
    denoise.find(".stepper input").fill("9")
    expect(story(denoise).locator(".mask")).to_have_count(steps[8]["remaining"])
