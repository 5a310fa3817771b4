"""Opening another server's response, and what would have prevented a token."""

import json

from playwright.sync_api import expect

from tests.files.test_responses import as_events, chat, chat_stream, said
from tests.ui.visitor import AWKWARD

DROP = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "stream.txt"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_a_dropped_or_pasted_response_is_explained_and_says_what_it_cannot_know(visit):
    visitor = visit()
    visitor.page.evaluate(DROP, as_events(chat_stream()))
    expect(visitor.on("response").find(".suspects")).to_contain_text("“ Sydney” had 11%, while “ Canberra” had 81%.")
    expect(visitor.find(".bars .number")).to_have_text(["81%", "11%", "3%", "5%"])
    visitor.ask("Why not…", "Hobart")
    expect(visitor.find(".inspector")).to_contain_text("probability is unknown. No unlisted token had more than 3%.")

    visitor.set(response=json.dumps(chat(None))).press("Open it")
    expect(visitor.find(".problem")).to_contain_text('"top_logprobs": 5')
    unlisted = said(AWKWARD, 0.04) | {"top_logprobs": [said("a", 0.5), said("b", 0.2)]}
    visitor.set(response=json.dumps(chat([unlisted], AWKWARD))).press("Open it")
    expect(visitor.find(".story")).to_have_text(AWKWARD)
    expect(visitor.reload().find(".inspector")).to_contain_text("Its rank is unknown: between 3 and 9.")
    expect(visitor.find(".cut > strong")).to_have_text(["Top-k 2"])
    visitor.ask("The server's temperature", "0.5")
    expect(visitor.find(".cut > strong")).to_have_text(["Top-k 2", "Top-p 0.844", "Min-p 0.00641"])
    visitor.find(".server select").select_option(index=1)
    visitor.press("Use it")
    expect(visitor.find(".cut > strong")).to_have_text(["Top-k 2", "Top-p 0.7", "Min-p 0.0801"])
    expect(visitor.press("Apply Top-p 0.7").find(".applied:visible")).to_contain_text('send "top_p": 0.7')
    expect(visitor.find(".story .impossible")).to_have_text(AWKWARD)


def test_apply_sets_the_knob_that_removes_one_of_our_own_tokens(visit):
    visitor = visit("sampler").source("Toy model")
    visitor.row(" car").locator(".take").click()
    visitor.settle().find(".story .pick").first.click()
    visitor.press("What would have prevented this?")
    expect(visitor.find(".prevention .cut > strong")).to_have_text(["Top-k 2", "Top-p 0.9", "Min-p 0.201"])
    visitor.press("Apply Min-p 0.201")
    expect(visitor.row(" car")).to_contain_text("✕ min-p")
    expect(visitor.control("min_p")).to_have_value("0.201")
    expect(visitor.find(".prevention .cut")).to_have_count(3)  # though a knob has moved
    assert visitor.run("Write again").trace()["request"]["min_p"] == 0.201


def test_a_loop_is_marked_from_its_start_to_its_end(visit):
    tokens = ["Well", ",", *[" I", " do", " not", " know", "."] * 4, " Bye", "."]
    logprobs = {"content": [{"token": token, "logprob": -0.2} for token in tokens]}
    reply = {"message": {"content": "".join(tokens)}, "logprobs": logprobs, "finish_reason": "stop"}
    visitor = visit()
    visitor.page.evaluate(DROP, json.dumps({"choices": [reply]}))
    expect(visitor.on("response").find(".story .badge")).to_have_text("loop from token 3 to 22, period 5")
    expect(visitor.find(".token.loop, .token.lap")).to_have_text(tokens[2:22])
