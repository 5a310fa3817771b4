"""Likeliest texts and a user's own decoder, on the Beam tab."""

import pytest
from playwright.sync_api import expect

from scripts.local_server import local_server
from tests.lessons.homework.test_check_decoder import GREEDY

TABLE = "Go: left 0.6, <b>home</b> 0.4\nleft: now 0.36, soon 0.34, later 0.3"


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    (file := tmp_path_factory.mktemp("decoders") / "mine.py").write_text(GREEDY)
    with local_server({"PLAYGROUND_STAGES": str(file)}) as url:
        yield url


def search(visitor, method):
    return visitor.source(method, "method").source("Toy model").set(table=TABLE, table_prompt="Go").run("Search")


def expect_share(beam, word, share):
    beam.page.wait_for_function(
        """([word, share]) => {
            const box = [...document.querySelectorAll(".boxes > button")].find((it) => it.textContent.trim() === word);
            return Math.abs(box?.offsetWidth / box?.parentNode.clientWidth - share) < 0.005;
        }""",
        arg=[word, share],
    )


def test_widths_are_probabilities_and_follow_the_knobs_a_reload_and_a_link(newcomer, hosted):
    beam = search(newcomer().open(hosted, "beam"), "Likeliest texts")
    expect(beam.find(".workspace input[type=range]:visible")).to_have_count(4)  # three dials, and the stepper
    expect(beam.find(".outcome")).to_contain_text("Proved in 6 model calls")
    expect(beam.find(".landing")).to_have_text(["★ likeliest, beam: 40%", "greedy: 21.6%"])
    expect(beam.find(".hatched")).to_have_count(0)
    expect_share(beam, "<b>home</b>", 0.4)
    beam.find(".boxes > button", has_text="left").click()
    expect_share(beam, "now", 0.36)

    beam.press("Whole tree").run(lambda: beam.set(temperature=0.25))
    expect_share(beam, "<b>home</b>", 0.165)
    expect(beam.find(".outdated").first).to_be_hidden()
    beam.run(lambda: beam.set(temperature=1)).unfold("temperatures").run(lambda: beam.set(two_temperatures=True))
    beam.run(lambda: beam.set(text_temperature=0.25))
    shares = ["40%", "16.5%", "83.8%"]
    expect(beam.reload().find(".temperatures tbody tr").first.locator(".number")).to_have_text(shares)

    friend = newcomer(width=390).open(beam.link()).on("beam")
    expect(friend.panel()).to_contain_text("with the same result as the sender's")
    friend.unfold("cuts").run(lambda: friend.set(budget=1))
    expect(friend.find(".outcome")).to_contain_text("Not proved")
    expect(friend.find(".temperatures tbody tr").first).to_contain_text(" to ")
    expect(friend.find(".hatched")).to_have_count(1)
    expect(search(beam, "Beam search").find(".ranking")).to_contain_text("home")


def test_a_users_decoder_is_stepped_through_and_set_beside_the_others(newcomer, hosted):
    beam = newcomer().open(hosted, "beam").source("Your decoder", "method")
    expect(beam.page.get_by_label("Your decoder", exact=True).and_(beam.find("select"))).to_have_value("greedy")
    search(beam, "Your decoder")
    expect(beam.find(".whole-texts tbody td:first-child")).to_have_text(
        ["greedy (yours)", "greedy", "beam of 4", "exact"]
    )
    expect(beam.find(".whole-texts tbody td:nth-child(3)")).to_have_text(["21.6%", "21.6%", "40%", "40%"])
    beam.find(".stepper input").fill("2")
    expect(beam.panel()).to_contain_text("Call 2 asks what follows “ left”, which has 60%.")
    expect(beam.find(".boxes > .opened")).to_have_count(1)
    beam.run(lambda: beam.page.get_by_label("limit", exact=True).fill("1"))
    expect(beam.find(".outcome")).to_contain_text("unfinished")
