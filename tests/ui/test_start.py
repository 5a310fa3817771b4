import hashlib
import json
import random
import re

import pytest
import torch
from playwright.sync_api import expect
from transformers import AutoModelForCausalLM, AutoTokenizer

from playground.paths import ASSETS
from playground.ui.menu import Menu, Models
from playground.ui.openers import START, opener_requests, start_request
from playground.wording import percent
from scripts.local_server import local_server
from tests.ui.visitor import AWKWARD

RECORDING = json.loads((ASSETS / "start.json").read_bytes())
HUB_ID = "HuggingFaceTB/SmolLM2-135M-Instruct"
JARGON = r"top-[kp]|entropy|logit|softmax|fp32|seed|greedy|prompt|distribution|knob|smollm"


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(HUB_ID)


@pytest.fixture(scope="module")
def logits_after(tokenizer):
    """From transformers alone."""
    model = AutoModelForCausalLM.from_pretrained(HUB_ID, dtype=torch.float32).requires_grad_(False)
    return lambda prompt, ids=(): model(torch.tensor([[*tokenizer.encode(prompt), *ids]])).logits[0, -1].double()


def expect_chances(start, logits, temperature):
    probs = (logits / temperature).softmax(-1).sort(descending=True).values
    shares = [*probs[:5].tolist(), float(probs[5:].sum())]
    expect(start.find(".start-chance")).to_have_text([percent(p) if p >= 0.001 else "<0.1%" for p in shares])


def numbers_on(visitor):
    return re.findall(r"\d+(?:[.,]\d+)*", visitor.page.locator("body").inner_text())


def test_the_recording_is_what_the_model_gives_over_its_whole_vocabulary(logits_after, tokenizer):
    assert (RECORDING["model"], RECORDING["prompt"]) == (START["model"], START["prompt"])
    assert RECORDING["given"] == [tokenizer.decode(token) for token in tokenizer.encode(START["prompt"])]
    for path in ["", *random.Random(0).sample(sorted(RECORDING["places"]), 8)]:
        place, ids = RECORDING["places"][path], list(map(int, path.split()))
        logits, order = logits_after(START["prompt"], ids).sort(descending=True)
        assert place["leaders"] == order[:5].tolist()
        assert place["logits"] == pytest.approx(logits[:5].tolist(), abs=1e-3)
        for position, temperature in list(enumerate(RECORDING["temperatures"]))[1:]:
            probs = (logits / temperature).softmax(-1)
            assert place["rest"][position] == pytest.approx(float(probs[5:].sum()), rel=2e-3)
            for seed, hits in place["hits"].items():
                dart = int(hashlib.sha256(f"{seed}:0:{len(ids)}".encode()).hexdigest(), 16) / 2**256
                rank = order.tolist().index(hits[position])
                assert RECORDING["darts"][seed][len(ids)] == pytest.approx(dart)
                assert probs[:rank].sum() - 2e-5 <= dart < probs[: rank + 1].sum() + 2e-5


@pytest.mark.parametrize(
    ("names", "used"),
    [(["smollm2-135m"], "smollm2-135m"), (["gpt2", "smollm2-135m"], "smollm2-135m"), (["gpt2"], "gpt2")],
)
def test_the_recorded_model_is_used_if_it_is_offered_and_only_the_first_model_is_warmed_up(names, used):
    models = Models([(name, name) for name in names], names[0])
    menu = Menu(models, models, models, models)
    assert start_request(menu)["model"] == used
    assert {request["model"] for request in opener_requests(menu).values()} == {names[0]}


def test_a_first_visit_needs_no_model_no_mouse_no_motion_and_no_wide_screen(newcomer, logits_after, tmp_path):
    with local_server({"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}) as url:
        start = newcomer(width=390, reduced_motion="reduce")
        page, keys, logits = start.page, start.page.keyboard, logits_after(START["prompt"])
        page.goto(url)
        expect_chances(start.on("start"), logits, 1)
        expect(page.get_by_role("tab")).to_have_text(
            ["Start", "Chat", "Sampler", "Beam", "Denoise", "Speculate", "Evaluate"]
        )
        assert 7 <= len(numbers_on(start)) <= 15
        assert not re.findall(JARGON, page.locator("body").inner_text(), re.IGNORECASE)
        assert start.find(".start *").evaluate_all("all => all.every(it => it.getBoundingClientRect().right <= 390)")

        page.get_by_role("slider", name="Temperature").press("Home")
        expect(start.find(".start-chance")).to_have_text(["100%"] + ["0%"] * 5)
        for temperature in RECORDING["temperatures"][1:]:
            keys.press("ArrowRight")
            expect_chances(start, logits, temperature)
        keys.press("Tab")
        keys.press("Enter")
        expect(start.find(".start-told")).to_contain_text("The dart landed among all other tokens")
        moves = "it => new Set(it.effect.getKeyframes().map(({ translate }) => translate)).size > 1"
        assert not page.evaluate(f"document.getAnimations().some({moves})")
        keys.press("Enter")
        keys.press("Enter")
        expect(start.find(".start-sentence .picked")).to_have_count(3)
        assert len(numbers_on(start)) <= 15

        start.ask("Or begin a sentence of your own", "My own words")
        expect(start.find(".error")).to_contain_text("smollm2-135m")
        expect(start.find(".start-chance")).to_have_text([""] * 6)
        expect_chances(start.press("Back to the example"), logits, 2)
        expect(start.find(".start-own input")).to_have_value("My own words")


def test_a_sentence_of_ones_own_gets_the_models_probabilities_is_kept_and_leads_on(visit, logits_after, tokenizer):
    start, own = visit("start"), f"{AWKWARD} Every morning I drink a cup of"
    start.ask("Or begin a sentence of your own", " ")
    expect(start.find(".error")).to_contain_text("Your sentence is empty")
    start.ask("Or begin a sentence of your own", f"{own} ")
    expect_chances(start, logits_after(own), 1)
    slider = start.page.get_by_role("slider", name="Temperature")
    slider.fill("0")
    start.press("Pick the next word")
    best = int(logits_after(own).argmax())
    sentence = own + tokenizer.decode(best)
    expect(start.find(".start-sentence")).to_have_text(f"{sentence} ?")
    slider.fill("0.7")
    expect_chances(start, logits_after(own, [best]), 0.7)

    start.press("Start again").find(".start-own input").fill("Half a thought")
    expect(start.find(".start-sentence")).to_have_text(f"{own} ?")
    expect(start.reload().find(".start-own input")).to_have_value("Half a thought")
    expect(start.press("Undo").find(".start-sentence")).to_have_text(f"{sentence} ?")

    sampler = start.press("See more of these probabilities").on("sampler").settle()
    expect(sampler.control("prompt")).to_have_value(sentence)
    expect(sampler.control("temperature")).to_have_value("0.7")
    sampler.reload()
    for link, title in (("tokens", "Tokens and probabilities"), ("temperature", "Temperature")):
        start.tab("start").press(f"Take the lesson on {link}")
        expect(start.page.get_by_role("tab", name="Sampler")).to_have_attribute("aria-selected", "true")
        expect(sampler.page.locator(".lesson h2")).to_contain_text(title)


def test_a_tab_that_is_clicked_while_the_page_loads_stays_on_show(newcomer, served):
    visitor, held = newcomer(), []
    visitor.page.route("**/playground/config.json", lambda route: held.append(route))
    with visitor.page.expect_request("**/playground/config.json"):
        visitor.page.goto(served)
    visitor.page.get_by_role("tab", name="Beam").click()
    visitor.page.wait_for_timeout(500)
    visitor.page.evaluate("import('/playground/js/page/main.js').then(page => page.selected('start'))")  # Gradio, late
    held[0].continue_()
    expect(visitor.on("beam").find(".tree")).to_be_visible()
