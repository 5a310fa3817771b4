import re

import pytest
from playwright.sync_api import expect

from tests.ui.visitor import AWKWARD


@pytest.fixture
def sampler(revisit):
    return revisit("sampler")


def written(sampler):
    return sampler.find(".story .written")


def test_a_knob_redraws_the_distribution_with_no_model_call(sampler):
    expect(sampler.find(".status").first).to_contain_text("Recorded example")
    sampler.set(prompt="The United States of")
    expect(sampler.row(" America")).to_contain_text("88%", timeout=120_000)
    sampler.set(top_p=0.9)
    expect(sampler.find('[data-stage="top_p"]')).to_contain_text("keeps 4,")
    expect(sampler.find(".bars .removed").first).to_contain_text("top-p")
    expect(sampler.find(".inspector .sentence")).to_contain_text("the 4 likeliest tokens already hold")
    expect(sampler.find(".machinery").first).to_contain_text("no model call")
    expect(sampler.control("preset")).to_have_value("your own")
    sampler.choose("preset", "greedy")
    expect(sampler.row(" America").locator(".now")).to_have_text("100%")
    expect(sampler.control("top_p")).to_have_value("1")


def test_run_writes_with_the_knobs_and_marks_a_loop(sampler):
    sampler.set(prompt="I don't know.").choose("preset", "greedy").run("Run")
    expect(written(sampler)).to_contain_text(" I'm not sure what to do. I'm not sure what to do.")
    expect(written(sampler)).to_contain_text("period 8")
    expect(written(sampler)).to_contain_text("cut off")
    steps = sampler.trace()["steps"]
    sampler.find(
        "summary",
    ).filter(has_text="Why won't it stop?").click()
    assert sampler.plotted("The stop token's probability")[0]["y"] == [step["choice"]["stop_p"] for step in steps]


def test_why_not_follows_a_word_with_and_without_its_space_and_leads_with_the_likelier(sampler):
    for word in ("Paris", " Paris"):
        sampler.ask("Why not…", word)
        expect(sampler.find(".lookup button")).to_have_text(["Force “·Paris”", "Force “Paris”"], timeout=120_000)
    sampler.set(top_k=3).ask("Why not…", "Marseille")
    lookups = sampler.find(".lookup")
    expect(lookups).to_have_count(2)
    expect(lookups.first).to_contain_text("“·Marseille” is 3 tokens")
    expect(lookups.first).to_contain_text("Removed by top-k")
    sampler.run("Force “·Marseille”")
    expect(written(sampler)).to_contain_text(" Marseille")
    expect(sampler.find(".token.forced")).to_have_count(3)


def test_a_penalised_token_points_to_its_earlier_use(sampler):
    sampler.unfold("penalties").set(prompt="To be or not to", repetition_penalty=1.15)
    sampler.row(" be").locator(".now").click()
    expect(sampler.find(".inspector .sentence")).to_contain_text("1 earlier use")
    expect(sampler.find(".story .cause")).to_have_text([" be"])


def test_step_back_and_forcing_keep_the_dice_and_the_earlier_branch(sampler):
    tokens = written(sampler).locator(".token")
    sampler.run("Step").run("Step").run("Step")
    expect(tokens).to_have_count(3)
    first = tokens.all_text_contents()
    expect(sampler.find(".dartboard")).to_contain_text("The dart landed at")
    sampler.run("Back")
    expect(tokens).to_have_count(2)
    sampler.run("Step")
    assert tokens.all_text_contents() == first

    tokens.nth(1).click()
    other = sampler.find(".bars .row:not(.chosen) button.take").first
    word = other.text_content()
    sampler.run(other.click)
    assert tokens.all_text_contents() == [first[0], word]
    expect(tokens.nth(1)).to_have_class(re.compile("forced"))
    sampler.find(".branch .open").first.click()
    expect(tokens).to_have_count(3)
    assert tokens.all_text_contents() == first
    expect(sampler.unfold("setup").control("max_new_tokens")).to_have_value("50")


def test_the_text_so_far_stays_when_a_knob_moves_between_steps(sampler):
    tokens = written(sampler).locator(".token")
    sampler.set(temperature=3).run("Step").run("Step")
    before = tokens.all_text_contents()
    sampler.set(temperature=0)
    expect(sampler.find(".inspector h3")).to_contain_text("with the knobs as they are now")
    sampler.run("Step")
    assert tokens.all_text_contents()[:2] == before
    assert sampler.trace()["steps"][2]["choice"]["rank"] == 1


def test_each_run_rolls_a_new_seed_unless_it_is_locked(sampler):
    sampler.unfold("setup").set(max_new_tokens=2)
    seeds = [sampler.run("Run").trace()["request"]["seed"] for _ in range(2)]
    assert seeds[0] != seeds[1]
    expect(sampler.control("seed")).to_have_value(str(seeds[1]))
    sampler.set(seed=2**63 - 1)
    expect(sampler.control("seed_locked")).to_be_checked()
    expect(sampler.run("Run").find(".status").first).to_contain_text("seed 9223372036854775807")
    expect(sampler.press("Unlock the seed").control("seed_locked")).not_to_be_checked()


def test_toy_probabilities_show_the_arithmetic_the_tail_the_draws_and_the_order(visit):
    sampler = visit("sampler")  # A page of its own, since the folds that it opens keep what they drew.
    sampler.source("Toy probabilities").set(toy="a 0.8\nb 0.15\nc 5%", temperature=3, min_p=0.1)
    expect(sampler.find('[data-stage="min_p"]')).to_contain_text("keeps 3,")
    sampler.unfold("order").press("llama.cpp")
    expect(sampler.find('[data-stage="min_p"]')).to_contain_text("keeps 2,")
    expect(sampler.row("a").locator(".now")).to_have_text("63.6%")  # 0.8^(1/3) / (0.8^(1/3) + 0.15^(1/3))

    sampler.press("Draw 1,000")
    expect(sampler.row("c").locator(".hits")).to_have_text("0")
    assert abs(int(sampler.row("a").locator(".hits").text_content()) - 636) < 60
    for summary in sampler.find(".depth summary").locator("visible=true").all():
        summary.click()
    expect(sampler.find(".depth table tbody tr").first.locator("td")).to_have_text(
        ["a", "−0.22", "−0.07", "1.0000", "63.6%"]
    )
    assert sampler.plotted("The running total")[0]["y"] == pytest.approx([0.8, 0.95, 1], abs=1e-6)
    expect(sampler.find(".dialect").nth(0)).to_contain_text("Its order is fixed")
    expect(sampler.find(".dialect").nth(2)).to_contain_text('["min_p", "temperature"]')

    sampler.press("Move temperature earlier").press("Move temperature earlier")
    expect(sampler.find('[data-stage="min_p"]')).to_contain_text("keeps 3,")


def test_the_further_stages_have_controls(sampler):
    sampler.source("Toy probabilities").set(toy="a 0.1\nb 0.2\nc 0.3\nd 0.4").add("XTC")
    sampler.set(xtc_probability=1, xtc_threshold=0.19)
    expect(sampler.row("d")).to_contain_text("XTC")
    sampler.add("typical-p", "top-n-sigma", "DRY", "logit bias")
    sampler.set(typical_p=0.99, top_n_sigma=4, dry_multiplier=1, logit_bias="0: 1.5")
    stages = sampler.find(".funnel strong")
    expect(stages).to_have_text(["model", "logit bias", "DRY", "top-n-sigma", "typical-p", "XTC"])


def test_the_toy_model_writes_too(sampler):
    sampler.source("Toy model").choose("preset", "greedy").run("Run")
    expect(written(sampler)).to_have_text(" nice woman")
    written(sampler).locator(".token").first.click()
    expect(sampler.find(".inspector h3").first).to_have_text("Token 1:  nice")


def test_toy_probabilities_read_fractions_and_lists_and_refuse_what_has_two_readings(sampler):
    sampler.source("Toy probabilities").set(toy="sun 1/2, light rain 25%\n, 0,125\n7: 1 / 8")
    expect(sampler.find(".bars .chip")).to_have_text(["sun", "light rain", ",", "7"])
    expect(sampler.find(".bars .now")).to_have_text(["50%", "25%", "12.5%", "12.5%"])
    expect(sampler.set(toy="a 1\nb 1,000").find(".error")).to_contain_text("line 2: write 1,000 as 1000 or 1.000")
    expect(sampler.set(toy="a 0.5 b 0.5").find(".error")).to_contain_text("line 1: write a word and then")


def test_a_text_says_when_the_knobs_have_moved_since_it_was_written(sampler):
    outdated = sampler.panel().locator(".outdated")
    sampler.source("Toy model").run("Run")
    expect(outdated).to_be_hidden()
    sampler.set(top_k=2)
    expect(outdated).to_be_visible()
    sampler.run("Run")
    expect(outdated).to_be_hidden()


def test_typed_text_stays_text_and_a_trailing_space_is_warned_of(sampler):
    sampler.source("Toy probabilities").set(toy=f"{AWKWARD} 0.6\nb 0.4")
    expect(sampler.row(AWKWARD)).to_contain_text("60%")
    sampler.source("Real model").set(prompt=f"{AWKWARD} is ")
    expect(sampler.find(".story")).to_have_text(f"{AWKWARD} is ", timeout=120_000)
    expect(sampler.find(".notice")).to_contain_text("ends with a space")
    expect(sampler.find(".pg b")).to_have_count(0)


def test_bad_input_gets_one_line_and_what_was_typed_stays(sampler):
    sampler.unfold("setup").add("logit bias").set(prompt="Keep me", max_new_tokens=99_999).run("Run")
    expect(sampler.find(".error")).to_contain_text("Length limit is 99,999, over the limit of 2,048")
    sampler.set(max_new_tokens=2, logit_bias="Paris").press("Run")
    expect(sampler.find(".error")).to_contain_text("Logit bias: cannot read “Paris”")
    expect(sampler.control("prompt")).to_have_value("Keep me")
    sampler.set(logit_bias="", prompt="").run("Run")
    expect(sampler.find(".error")).to_have_count(0)
    assert [token["text"] for token in sampler.trace()["prompt"]] == ["<|im_start|>"]


def test_a_number_past_the_end_of_its_slider_is_used_or_refused_as_typed(sampler):
    sampler.set(top_k=1000, top_p=1.5, min_p=0)  # Each box loses the focus to the next.
    expect(sampler.find(".error")).to_contain_text("Top-p must be at most 1, not 1.5")
    expect(sampler.control("top_p")).to_have_value("1.5")
    sampler.set(top_p=1)
    expect(sampler.find(".funnel")).to_contain_text("top-k keeps 1,000")
    expect(sampler.control("top_k")).to_have_value("1000")


def test_text_that_might_begin_a_stop_string_stays_with_the_token_that_wrote_it(sampler):
    table = "a: b 1\nb: c 1\nc: d 1\nd: e 1\ne: f 1"
    sampler.source("Toy model").unfold("setup").set(table=table, table_prompt="a", stop=" b x\nd e").run("Run")
    tokens = sampler.find(".written .token")
    assert tokens.all_text_contents() == [" b", " c", " ", ""]
    assert [part.get_attribute("data-text") for part in tokens.locator(".unsaid").all()] == ["d", "·e"]
    expect(sampler.find(".written .ending")).to_have_text("stop string")
    assert sampler.trace()["outputs"][0]["text"] == " b c "


def test_a_long_run_arrives_whole(sampler):
    sampler.unfold("setup").add("logit bias").set(max_new_tokens=300, seed=1, logit_bias="2: -100")  # no stop token
    trace = sampler.run("Run").trace()
    assert [step["step"] for step in trace["steps"]] == list(range(300))
    assert "".join(written(sampler).locator(".token").all_text_contents()) == trace["outputs"][0]["text"]


def test_an_answer_to_why_not_goes_when_another_word_is_typed(sampler):
    sampler.source("Toy model")
    expect(sampler.row(" nice")).to_be_visible()
    sampler.ask("Why not…", "car")
    expect(sampler.find(".lookup").first).to_contain_text("car")
    sampler.page.keyboard.insert_text("t")
    expect(sampler.find(".lookup").first).to_be_hidden()


def test_a_link_to_a_stepped_text_can_be_stepped_on_from_there(sampler, newcomer):
    sampler.source("Toy model").run("Step")
    receiver = newcomer().open(sampler.link()).on("sampler")
    expect(receiver.find(".notice")).to_contain_text("the same result")
    assert written(receiver).inner_text() == written(sampler).inner_text()
    assert written(receiver.run("Run")).inner_text() == written(sampler.run("Run")).inner_text()


def test_on_a_phone_the_bars_come_to_a_moved_knob(visit):
    sampler = visit("sampler", width=390)
    sampler.control("min_p").evaluate("box => box.scrollIntoView({block: 'center'})")
    sampler.set(min_p=0.9)
    expect(sampler.find(".inspector .bars .row", has_text="min-p").first).to_be_in_viewport()
    expect(sampler.control("min_p")).to_be_in_viewport()


def test_draws_under_xtc_say_why_a_removed_token_has_hits(sampler):
    sampler.add("XTC").set(xtc_probability=0.5, xtc_threshold=0.05)
    expect(sampler.row(" Paris")).to_contain_text("XTC")
    expect(sampler.find("[data-stage=xtc].stage")).not_to_contain_text("cut at")
    note = sampler.press("Draw 1,000").find(".notice", has_text="anew for each draw")
    expect(note).to_have_count(1)
    expect(sampler.set(xtc_probability=1).find(".notice", has_text="anew for each draw")).to_have_count(0)
