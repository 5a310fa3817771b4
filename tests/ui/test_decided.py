"""Where was the answer decided? On the page."""

from playwright.sync_api import expect

from tests.runs.kinds.test_decided import FORK

QUESTION = "Where was the answer decided?"


def test_the_deciding_token_is_shown_kept_and_shared(visit, newcomer):
    visitor = visit("sampler").source("Toy model").set(table=FORK, table_prompt="Q").unfold("setup").set(seed=3)
    card = visitor.run("Run").run(QUESTION).find(".decider")
    expect(card.locator(".sentence")).to_contain_text("At token 3, “ times”, the share of the answer “6” rose")
    expect(card.locator(".path", has=visitor.page.locator(".chip", has_text="add"))).to_contain_text("“5” 100%")
    [line] = [it for it in visitor.plotted("Each answer's share") if it.get("name") == "“6”"]
    assert line["y"] == [
        it["shares"][0]["votes"] / it["continuations"] for it in visitor.trace(card)["outputs"][0]["points"]
    ]

    receiver = newcomer().open(visitor.link(card)).on("sampler")
    expect(receiver.find(".decider")).to_contain_text("the same result as the sender's")
    receiver.run("Show it in the inspector")
    expect(receiver.find(".inspector h3")).to_have_text("Token 3:  times")

    visitor.run(lambda: card.get_by_label("The answer is").select_option("first_word")).reload()
    expect(card.locator(".sentence")).to_contain_text("At token 1")
    expect(card.get_by_label("The answer is")).to_have_value("first_word")
    visitor.press("Close", card)
    expect(card).to_have_count(0)
    visitor.find(".undo button").first.click()
    expect(card.locator(".sentence")).to_contain_text("At token 1")
