"""Built-in stages that are added from the menu. The toy has sun 50%, rain 25%, snow 15%, fog 7% and frogs 3%."""

import pytest
from playwright.sync_api import expect

from tests.ui.visitor import AWKWARD


@pytest.fixture
def toy(revisit):
    return revisit("sampler").source("Toy probabilities")


def cards(visitor):
    return visitor.find(".stage-cards h3")


def box(visitor, stage):
    return visitor.find(f'.inspector [data-stage="{stage}"]')


def test_a_stage_takes_no_room_until_it_is_added_and_undo_brings_a_removed_one_back(toy):
    expect(toy.find("summary", has_text="Add a stage")).to_be_visible()
    expect(toy.find(".stage-cards .knob")).to_have_count(0)
    toy.add("epsilon").set(epsilon_cutoff=0.1)
    expect(box(toy, "epsilon")).to_contain_text("keeps 3,")
    expect(toy.row("sun").locator(".now")).to_have_text("55.6%")  # 50 of 90
    expect(toy.control("preset")).to_have_value("your own")

    toy.press("Remove epsilon")
    expect(cards(toy)).to_have_count(0)
    expect(toy.row("sun").locator(".now")).to_have_text("50%")
    expect(toy.control("preset")).to_have_value("raw (every knob off)")
    toy.press("Undo")
    expect(toy.control("epsilon_cutoff")).to_have_value("0.1")
    expect(toy.row("sun").locator(".now")).to_have_text("55.6%")


def test_a_card_stays_at_off_and_goes_with_a_preset(toy):
    toy.add("epsilon", "typical-p").set(epsilon_cutoff=0)
    expect(box(toy, "typical_p")).to_be_visible()
    expect(box(toy, "epsilon")).to_have_count(0)
    expect(cards(toy)).to_have_text(["epsilon", "typical-p"])
    toy.choose("preset", "greedy")
    expect(cards(toy)).to_have_count(0)
    expect(box(toy, "typical_p")).to_have_count(0)
    toy.press("Undo")
    expect(cards(toy)).to_have_text(["epsilon", "typical-p"])


def test_added_stages_come_back_after_a_reload_and_travel_in_a_link(toy, newcomer):
    toy.add("epsilon").set(epsilon_cutoff=0.2)
    expect(toy.row("sun").locator(".now")).to_have_text("66.7%")  # 50 of 75
    for visitor in (toy.reload(), newcomer().open(toy.link()).on("sampler")):
        expect(cards(visitor)).to_have_text(["epsilon"])
        expect(visitor.control("epsilon_cutoff")).to_have_value("0.2")
        expect(visitor.row("sun").locator(".now")).to_have_text("66.7%")


def test_a_number_can_be_typed_key_by_key_and_a_wrong_one_is_named_and_kept(toy):
    cutoff = toy.add("epsilon").control("epsilon_cutoff")
    cutoff.clear()
    cutoff.press_sequentially("0.05", delay=100)
    expect(box(toy, "epsilon")).to_contain_text("keeps 4,")
    expect(cutoff).to_have_value("0.05")
    toy.set(epsilon_cutoff=7)
    expect(toy.panel().locator(".problem")).to_contain_text("Epsilon cutoff must be")
    expect(cutoff).to_have_value("7")


def test_chat_has_its_own_stages_and_keeps_what_was_typed_into_them(revisit):
    chat = revisit("chat").unfold("setup", "knobs").add("guidance").set(negative_prompt=AWKWARD, max_new_tokens=2)
    chat.set(message="Name a pet.").run("Send")
    request = chat.trace()["request"]
    assert (request["guidance_scale"], request["negative_prompt"]) == (2, AWKWARD)
    expect(chat.page.get_by_role("table", name="Guidance")).to_be_visible()
    expect(chat.reload().control("negative_prompt")).to_have_value(AWKWARD)
    expect(chat.tab("sampler").find("summary", has_text="Add a stage")).to_be_visible()
    expect(cards(chat)).to_have_count(0)
