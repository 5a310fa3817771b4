"""The tools of the Evaluate tab. test_detector.py has the watermark's."""

import csv
import json

import pytest
from playwright.sync_api import expect

from playground.paths import ASSETS
from tests.ui.visitor import AWKWARD, PATIENCE_MS


@pytest.fixture
def rank(revisit):
    return revisit("rank")


@pytest.fixture
def compare(revisit):
    return revisit("compare")


def test_a_drawn_pool_marks_each_winner_and_a_click_opens_a_token(revisit):
    choose = revisit("choose").unfold("setup").source("Toy model").set(n=5, seed=3).run("Choose")
    outputs = choose.trace()["outputs"]
    for column, output in enumerate(outputs, 3):
        marks = choose.find(f".pool td:nth-child({column})").all_text_contents()
        assert ["★" in mark for mark in marks] == [index == output["winner"] for index in range(5)]
    vote, mbr = outputs[2:]
    expect(choose.find(".votes .number").first).to_have_text(f"{max(vote['scores']) * 5:.0f} of 5")
    expect(choose.find(".matrix td.number")).to_contain_text([f"{score:.3f}" for score in mbr["scores"]])
    choose.reload().find(".pool tbody tr").nth(3).locator(".token").first.click()
    expect(choose.find(".inspector h3")).to_contain_text("Text 4, token 1")
    choose.ask("Why not…", "car")
    expect(choose.find(".lookup").first).to_contain_text("car")


def test_pasted_texts_stay_text_and_the_model_reads_one_on_a_click(revisit):
    choose = revisit("choose").source("Paste texts", "pool").set(texts=f"Ottawa\n{AWKWARD}").run("Choose")
    expect(choose.find(".pool .words")).to_have_text(["Ottawa", AWKWARD])
    [likelihood, *_] = choose.trace()["outputs"]
    read = choose.run("2", choose.find(".pool")).find(".panel").last
    expect(read.locator(".written")).to_have_text(f" {AWKWARD}")
    assert sum(choose.trace(read)["outputs"][0]["logprobs"]) == pytest.approx(likelihood["scores"][1], abs=0.01)
    expect(choose.run("Choose").find(".story")).to_have_count(0)


def test_a_ranking_that_a_browser_saved_under_chat_is_found_on_its_new_tab(newcomer, served):
    chat = {"values": {"rank_question": "Mine?", "system": "Be brief."}, "drafts": {}, "branches": [], "system": ""}
    ranked = {"trace": json.loads((ASSETS / "examples/rank.json").read_bytes())}
    chat |= {"turns": [{"role": "user", "content": "Hi"}], "panels": {"main": {}, "rank": ranked}, "upload": None}
    hand_in, history = {"title": "", "runs": []}, {"undo": [], "redo": []}
    work = {"tab": "chat", "tabs": {"chat": {"now": chat} | history}, "handIn": {"now": hand_in} | history}
    saved = {"version": 1, "changed": 1, "open": False, "parts": [], "work": json.dumps(work | {"lesson": None})}
    visitor = newcomer()
    visitor.page.goto(f"{served}/playground/config.json")
    visitor.page.evaluate("saved => localStorage.setItem('playground.work.old', saved)", json.dumps(saved))
    rank = visitor.open(served, "rank").reload()
    expect(rank.control("rank_question")).to_have_value("Mine?")
    expect(rank.find(".status")).not_to_contain_text("Recorded")
    [asked] = rank.run("Rank the answers").trace()["request"]["conversations"]
    assert [turn["content"] for turn in asked] == ["Be brief.", "Hi", "Mine?"]


def test_answers_are_ranked_for_one_question_and_for_a_file(rank):
    panel = rank.run("Rank the answers").panel()
    expect(panel.locator(".bars .row .name")).to_have_text(["No", "Yes", "It depends"])
    expect(panel.locator(".bars")).to_contain_text("61.8%")

    rank.upload("Or upload many questions", "bad.jsonl", b'"Is ice hot?"\n{broken')
    expect(panel.locator(".error")).to_contain_text("ine 2")
    rank.upload("Or upload many questions", "q.csv", "Id;Question\r\n1;Is ice hot?\r\n\r\n2;=1+1\r\n".encode("utf-16"))
    expect(rank.find(".upload")).to_contain_text("2 contexts")
    rank.run("Rank the answers")
    expect(panel.locator("tbody tr").first).to_contain_text("67.9%")
    saved = rank.download(lambda: rank.share("Table as CSV"))
    rows = list(csv.reader(saved.read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 3
    assert not any(cell.startswith("=") for row in rows for cell in row)


def test_a_file_that_is_not_unicode_shows_how_it_was_read(rank):
    czech = "Příliš žluťoučký kůň úpěl ďábelské ódy"
    rank.upload("Or upload many questions", "q.csv", f"prompt\n{czech}\n".encode("cp1250"))
    notice = rank.find(".notice", has_text="The file was read as")
    expect(notice).to_contain_text(f"Windows-1250, so line 2 says “{czech}”")
    assert rank.run("Rank the answers").trace()["request"]["prompts"] == [czech]


def test_uploaded_rows_are_ranked_each_by_itself_and_under_the_system_prompt(rank):
    rank.unfold("setup").set(system="Be brief.", candidates="Paris\nLyon")

    def ranked(name, content):
        rank.upload("Or upload many questions", name, content)
        expect(rank.find(".upload")).to_contain_text(name)
        return rank.run("Rank the answers").trace()

    tidy = ranked("tidy.csv", b"prompt\nThe capital of France is\nI live in\n")["outputs"]
    untidy = ranked("untidy.csv", b"prompt\nThe capital of France is\nI live in \n")["outputs"]
    for one, other in zip(tidy, untidy, strict=True):
        assert other["probabilities"] == pytest.approx(one["probabilities"], abs=1e-3)
    expect(rank.panel()).to_contain_text("Plain prompts take no system prompt")
    asked = ranked("asked.csv", b"question,system\nWhere?,\nWhere?,Be rude.\n")["request"]["conversations"]
    assert [[turn["content"] for turn in turns] for turns in asked] == [["Be brief.", "Where?"], ["Be rude.", "Where?"]]


def test_a_pasted_text_is_measured_and_laid_over_the_models_own(revisit):
    surprise = revisit("surprise").set(text=f"we ate {AWKWARD}").press("Lay it over the model's own")
    overlay, measured = surprise.find(".panel").first, surprise.panel()
    expect(overlay.locator("tbody tr")).to_have_count(4, timeout=PATIENCE_MS)
    expect(measured.locator(".written")).to_have_text(f" we ate {AWKWARD}")
    [output] = surprise.settle().trace()["outputs"]
    removed = sum(stage is not None for stage in output["removed_by"])
    assert removed > 0
    expect(measured.locator(".impossible")).to_have_count(removed)
    expect(measured).to_contain_text(f"Perplexity {output['perplexity']:.1f}")
    lines = {line["name"]: line["y"][-1] for line in surprise.plotted("The decoders compared")}
    assert list(lines) == ["your text", "greedy", "beam", "sampled"]
    assert max(lines, key=lines.get) == "your text"


def tick(visitor, *decoders):
    for box in visitor.page.locator("#compare-decoders label").all():
        box.locator("input").set_checked(box.inner_text().strip() in decoders)
    return visitor


def test_two_models_on_the_same_dice_mark_their_first_difference(compare):
    tick(compare, "my knobs").unfold("setup", "vary").set(max_new_tokens=8).choose("vary_model", "distilgpt2")
    expect(compare.run("Compare them").find(".pair h3")).to_have_text(["my knobs (smollm2-135m)", "distilgpt2"])
    a, b = compare.trace()["steps"]
    assert a["seed"] == b["seed"]
    expect(compare.find(".pair .card").nth(1).locator(".split")).to_have_text(b["tokens"][b["first_difference"]])
    measured = compare.set(seeds=2, max_new_tokens=2).run("Compare them").trace()
    assert {it["judge"] for it in measured["steps"]} == {"smollm2-135m"}


def test_a_compared_text_opens_in_the_sampler_at_the_token_where_it_parts(compare):
    compare.unfold("setup").source("Toy model").set(seed=3).run("Compare them")
    a, b = compare.trace()["steps"]
    assert a["text"] != b["text"]
    sampler = compare.run("Explain it in the Sampler", compare.find(".pair .card").first).on("sampler")
    expect(sampler.find(".inspector h3")).to_contain_text(f"Token {b['first_difference'] + 1}")
    assert sampler.trace()["outputs"][0]["text"] == a["text"]
    sampler.press("What would have prevented this?")
    expect(sampler.find(".prevention .cut")).to_have_count(3)


def test_every_decoder_gets_the_shared_settings_and_a_link_restores_them_all(compare, newcomer):
    tick(compare, "my knobs", "greedy", "beam, width 4").unfold("setup", "vary").source("Toy model")
    compare.choose("vary_from", "balanced").choose("vary_knob", "Top-k").set(vary_values="2 3", seeds=2)
    compare.set(table_prompt="The\nand", max_new_tokens=2, stop="barks\nwoman").run("Compare them")
    trace = compare.trace()
    runs = trace["request"]["runs"]
    assert list(runs) == ["my knobs (top-k 0)", "greedy", "beam, width 4", "balanced, top-k 2", "balanced, top-k 3"]
    assert [(run["stop"], run["max_new_tokens"]) for run in runs.values()] == [(["barks", "woman"], 2)] * 5
    assert [it["texts"] for it in trace["outputs"]] == [4, 2, 2, 4, 4]
    reader = newcomer().open(compare.link()).on("compare")
    expect(reader.panel()).to_contain_text("same result as the sender's", timeout=PATIENCE_MS)
    assert reader.run("Compare them").trace()["request"] == trace["request"]


def test_a_comparison_takes_the_samplers_prompt_and_knobs_and_leaves_its_seed_alone(revisit):
    visitor = revisit("sampler").source("Real model").set(prompt="Two\nlines").source("Toy model").set(top_k=2)
    seed = str(visitor.unfold("setup").run("Step").trace()["request"]["seed"])
    visitor.tab("compare").press("Copy the Sampler's prompt and knobs").run("Compare them")
    mine = visitor.trace()["request"]["runs"]["my knobs"]
    assert (mine["top_k"], mine["prompt"]) == (2, "The")
    expect(visitor.unfold("setup").source("Real model").control("prompt")).to_have_value("Two\\nlines")
    expect(visitor.tab("sampler").run("Step").control("seed")).to_have_value(seed)
    assert visitor.trace()["request"]["force"] == {}


def test_a_comparison_is_marked_once_its_input_changes(compare):
    outdated = compare.find(".outdated")
    expect(outdated).to_be_hidden()
    expect(compare.unfold("setup").source("Toy model").find(".outdated")).to_be_visible()
    assert compare.run("Compare them").trace()["request"]["runs"]["greedy"]["temperature"] == 0
    expect(outdated).to_be_hidden()
    compare.set(table_prompt="The dog")
    expect(outdated).to_be_visible()


def test_the_table_of_decoders_has_a_plot_samples_and_a_csv(compare):
    tick(compare, "greedy", "balanced", "raw (every knob off)", "beam, width 4").unfold("setup", "vary")
    compare.set(prompt="Once upon a time\nI don't know.", seeds=2, max_new_tokens=6).run("Compare them")
    expect(compare.find("tbody tr")).to_have_count(4)
    assert len(compare.plotted("The decoders compared")) == 4
    compare.press("raw", compare.panel())
    expect(compare.find(".lookup")).to_have_count(4)  # two prompts, two seeds

    tick(compare).choose("vary_knob", "Top-k").set(vary_values="1, 40").run("Compare them")
    saved = compare.download(lambda: compare.share("Summary as CSV"))
    rows = list(csv.reader(saved.read_text(encoding="utf-8-sig").splitlines()))
    assert [row[0] for row in rows[1:]] == ["top-k 1", "top-k 40"]

    last = compare.trace()["steps"][-1]
    compare.press("top-k 40", compare.panel()).run("Explain it in the Sampler", compare.find(".lookup").last)
    assert compare.on("sampler").trace()["outputs"][0]["token_ids"] == last["token_ids"]


def test_work_that_a_browser_saved_in_both_earlier_comparison_tools_is_found_in_the_one(newcomer, served):
    blank = {"drafts": {}, "branches": [], "system": "", "turns": [], "panels": {"main": {}}, "upload": None}
    typed = {"versus": {"prompt": "A\nB", "versus_value": 2}, "measure": {"table_prompts": "C\nD", "table_seeds": 3}}
    history = {"undo": [], "redo": []}
    tabs = {name: {"now": blank | {"values": values}} | history for name, values in typed.items()}
    work = {"tab": "measure", "tool": "measure", "tabs": tabs, "handIn": {"now": {"title": "", "runs": []}} | history}
    saved = {"version": 1, "changed": 1, "open": False, "parts": [], "work": json.dumps(work | {"lesson": None})}
    visitor = newcomer()
    visitor.page.goto(f"{served}/playground/config.json")
    visitor.page.evaluate("saved => localStorage.setItem('playground.work.old', saved)", json.dumps(saved))
    visitor.page.goto(served)
    compare = visitor.on("compare").reload()
    expect(compare.control("prompt")).to_have_value("C\nD")
    expect(compare.control("seeds")).to_have_value("3")
    expect(compare.panel()).to_contain_text("You had work in both")
    expect(compare.press("Undo").control("prompt")).to_have_value("A\\nB")
    expect(compare.control("vary_values")).to_have_value("2")


def test_a_knobs_values_may_have_decimal_commas_and_a_refusal_names_the_controls(compare):
    visitor = tick(compare).unfold("vary", "setup").source("Toy model").choose("vary_knob", "Temperature")
    runs = visitor.set(vary_values="0,7 1,2").run("Compare them").trace()["request"]["runs"]
    assert [run["temperature"] for run in runs.values()] == [0.7, 1.2]
    visitor.set(vary_values=-3).press("Compare them")
    expect(visitor.find(".error")).to_contain_text("In “temperature -3”: Temperature must be")
    visitor.tab("sampler").source("Toy probabilities").set(toy="a -1\nb 2")
    expect(visitor.panel().locator(".error")).to_contain_text("Toy probabilities, entry 1, must be at least 0")
