"""The views by themselves, in an exported replay. They need no server and no model."""

import re

import pytest
from playwright.sync_api import expect

import playground
from playground.paths import ASSETS
from playground.runs.figures.replay import replay_html

BUSHY = "\n".join(f"{word}: a 0.4, b 0.3, c 0.2, d 0.1" for word in "abcd")


def example(tab):
    return playground.load(ASSETS / "examples" / f"{tab}.json")


@pytest.fixture
def replay(newcomer, tmp_path):
    def show(trace, width=1366):
        path = tmp_path / "replay.html"
        trace = playground.run(trace) if isinstance(trace, dict) else trace
        path.write_text(replay_html([trace.to_dict()]), encoding="utf-8")
        page = newcomer(width).page
        page.goto(path.as_uri())
        return page

    return show


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def is_within(part, box):
    inner, outer = part.bounding_box(), box.bounding_box()
    return all(
        outer[start] - 1 <= inner[start] and inner[start] + inner[size] <= outer[start] + outer[size] + 1
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_every_beam_marked_as_dead_says_where_its_line_died(replay):
    page = replay(example("beam"))
    dead = page.locator(".tree .dead > .box").filter(has_text="✕").locator('.pick[title*="kept"]')
    assert dead.count() >= 3
    for token in dead.all():
        token.click()
        expect(page.locator(".fate")).to_contain_text(re.compile(r"died at step \d"))


def test_the_beams_explanation_follows_the_stepper_after_a_click(replay):
    page = replay(example("beam"))
    page.locator(".tree .pick").first.click()
    expect(page.locator(".step h3")).to_have_text("The ranking at step 1")
    page.locator(".stepper input").fill("3")
    expect(page.locator(".step h3")).to_have_text("The ranking at step 3")
    expect(page.locator(".fate")).to_contain_text("Step 3 keeps 4 beams")


def test_folding_a_fitted_tree_leaves_it_readable_and_twigs_open_in_view(replay):
    page = replay({"kind": "beam", "table": BUSHY, "prompt": "a", "beam_width": 8, "max_new_tokens": 24})
    for name in ("Unfold all", "Fit", "Fold all"):
        press(page, name)
    assert page.locator(".tree").evaluate("tree => Number(tree.style.zoom)") >= 0.8

    def keys():
        return set(page.locator(".tree .pick").evaluate_all("all => all.map(it => it.dataset.key)"))

    before = keys()
    page.locator(".twigs").first.click()
    opened = [page.locator(f'.tree [data-key="{key}"]') for key in keys() - before]
    assert any(is_within(twig, page.locator(".viewport")) for twig in opened)


def test_a_replay_has_its_own_length_penalty_and_says_which_one_a_sentence_used(replay):
    table = "go: stop 0.6, on 0.4\non: and 1\nand: further 1"
    page = replay({"kind": "beam", "table": table, "prompt": "go", "beam_width": 2, "length_penalty": 0})
    best = page.locator(".ranking .words").first
    expect(best).to_contain_text("stop")
    page.get_by_label("Length penalty", exact=False).first.fill("3")
    expect(best).to_contain_text("further")
    expect(page.locator(".fate")).to_contain_text("at the search's own length penalty, 0.00")


def test_a_search_replays_call_by_call_and_a_deep_text_can_be_found_in_its_tree(replay):
    page = replay(
        {"kind": "search", "table": "a: a 0.9, b 0.1\nb: a 1", "prompt": "a", "preset": "raw", "max_new_tokens": 20}
    )
    page.locator(".whole-texts .link").first.click()
    expect(page.locator(".boxes > .ends.chosen")).to_have_text(" a")
    expect(page.locator(".search")).to_contain_text("is a whole text, with 12.2%.")
    page.locator(".stepper input").fill("2")
    expect(page.locator(".search")).to_contain_text("Call 2 asks what follows “ a”, which has 90%.")


def test_denoisings_explanation_follows_the_stepper_after_a_click(replay):
    page = replay(example("denoise"))
    page.locator('.cell[data-key="0.4"]').click()
    expect(page.locator(".cellcard h3")).to_contain_text("Step 1, position 5")
    page.locator(".stepper input").fill("4")
    expect(page.locator(".cellcard h3")).to_contain_text("Step 4, position 1")


def test_the_heat_map_scrolls_to_the_step_on_show(replay):
    page = replay(example("denoise"), width=390)
    page.add_style_tag(content=".pg .scroller:has(> .bands) { max-height: 120px }")
    for step, position in ((7, 6), (1, 2), (8, 8)):
        page.locator(".stepper input").fill(str(step))
        cell = page.locator(f'.cell[data-key="{step - 1}.{position - 1}"]')
        assert is_within(cell, page.locator(".scroller:has(> .bands)"))


def test_the_card_explains_its_own_token_first_and_a_survivor_hears_of_the_dart(replay):
    chances = {"probs": [0.5, 0.4375, 0.0625], "labels": ["rain", "sun", "snow"]}
    trace = playground.run({"kind": "distribution", **chances, "preset": "raw", "top_k": 2, "seed": 1})
    drawn = trace.steps[0].choice.token.text
    [loser] = {"rain", "sun"} - {drawn}
    page = replay(trace)
    reasons = page.locator(".inspector .reason")
    expect(reasons).to_have_text([re.compile(f"^{drawn} .*The dart hit it.$"), re.compile("^snow Removed.* 6.3%")])
    expect(page.locator(".row.removed .was")).to_have_text("6.3%")
    page.locator(".bars .row", has_text=loser).locator(".now").click()
    expect(reasons).to_have_count(1)
    assert reasons.inner_text().count(f"It lost on the dart, which hit “{drawn}”.") == 1


def test_on_a_phone_a_tapped_tokens_card_comes_into_view_and_can_be_sent_back(replay):
    page = replay({"kind": "sample", "table": BUSHY, "prompt": "a", "max_new_tokens": 80, "n": 8, "seed": 1}, 390)
    page.add_style_tag(content=".pg .story { max-height: none }")
    sentence = page.locator(".inspector .sentence")
    expect(sentence).not_to_be_in_viewport()
    token = page.locator(".story .pick").nth(2)
    token.click()
    expect(sentence).to_be_in_viewport(ratio=1)
    expect(page.locator(".inspector h3")).to_contain_text("Token 3")
    press(page, "Close")
    expect(sentence).not_to_be_in_viewport()


def test_a_log_axis_labels_each_tick_with_its_whole_number(replay):
    table = "a: " + ", ".join(["a 0.02", *(f"w{index} 0.02" for index in range(49))])
    run = {"kind": "sample", "table": table, "prompt": "a", "max_new_tokens": 1, "preset": "raw"}
    trace = playground.run({"kind": "compare", "runs": {"one": run, "two": run}, "seeds": [1, 2]})
    trace.outputs[0].perplexity, trace.outputs[1].perplexity = 8.0, 61.4
    ticks = replay(trace).locator(".x-ticks text")
    expect(ticks.first).to_be_attached()
    values = [float(text) for text in ticks.all_text_contents()]
    assert values == [10, 20, 50]


def test_a_run_that_lost_its_connection_is_drawn_without_counts_that_it_never_got(replay):
    trace = example("beam")
    stats = type(trace.stats)(**dict.fromkeys(trace.to_dict()["stats"], 0))
    page = replay(trace.model_copy(update={"complete": False, "outputs": [], "stats": stats}))
    expect(page.locator("article > .help").first).to_have_text("Stopped · smollm2-135m")
    expect(page.locator(".tree .pick").first).to_be_visible()


def test_a_run_that_wrote_nothing_shows_no_empty_chart(replay):
    page = replay(example("chat").model_copy(update={"complete": False, "outputs": [], "steps": []}))
    expect(page.locator("article > .help").first).to_contain_text("Stopped")
    expect(page.get_by_text("Confidence and entropy")).to_be_hidden()
    expect(page.locator(".inspector")).to_be_hidden()


def test_a_chart_gives_a_points_numbers_and_a_click_selects_its_token(replay):
    table = "go: on 1\non: <b>x</b> 0.75, off 0.25\n<b>x</b>: go 1"
    page = replay({"kind": "text", "table": table, "prompt": "go", "text": " on <b>x</b> go"})
    chart = page.get_by_role("img", name="The probability of each token")
    chart.scroll_into_view_if_needed()
    tick = chart.locator(".x-ticks text", has_text="2")
    expect(tick).to_be_visible()
    outer, inner = chart.bounding_box(), tick.bounding_box()
    over_the_bar = {"x": inner["x"] - outer["x"] + 60, "y": inner["y"] - outer["y"] - 10}
    chart.hover(position=over_the_bar)
    expect(chart.locator(".readout")).to_have_text("·<b>x</b>: 75%")
    chart.click(position=over_the_bar)
    expect(page.locator(".inspector h3").first).to_contain_text("Token 2")
    page.mouse.move(0, 0)
    expect(chart.locator(".readout")).to_be_hidden()


def test_a_legend_hides_a_series_and_a_chart_narrows_with_its_window(replay):
    page = replay(example("denoise"))
    chart = page.get_by_role("img", name="Masks left")
    dashed = chart.locator('svg > path[stroke-dasharray="8 6"]')
    for shown in (0, 1):
        chart.locator(".entry", has_text="cosine schedule").click()
        expect(dashed).to_have_count(shown)
    page.set_viewport_size({"width": 390, "height": 768})
    expect(chart.locator("svg")).to_have_attribute("width", re.compile(r"^3\d\d$"))
