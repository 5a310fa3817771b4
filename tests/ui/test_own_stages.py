"""A user's own stage on the page. The toy probabilities are sun 50%, rain 25%, snow 15%, fog 7% and frogs 3%."""

import json

import pytest
from playwright.sync_api import expect

from scripts.local_server import local_server
from tests.ui.visitor import PATIENCE_MS

SOURCE = '''\
import playground

@playground.stage
def top_a(logits, a: float = 0.2):
    """Drop tokens below <b>a</b> times the square of the best probability."""
    p = logits.softmax(-1)
    return logits.masked_fill(p < a * p.max() ** 2, float("-inf"))

@playground.stage
def my_top_p(logits, top_p: float = 0.9):
    p = logits.softmax(-1)
    ahead = (p * (p > p[:, None])).sum(-1)
    return logits.masked_fill((ahead + p > top_p) & (ahead > 0), float("-inf"))
'''


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    file = tmp_path_factory.mktemp("stages") / "mine.py"
    file.write_text(SOURCE)
    with local_server({"PLAYGROUND_STAGES": str(file)}) as url:
        yield url, file


@pytest.fixture
def save(hosted):
    """Saves the file with one change, or with none."""

    def write(old="", new=""):
        assert old in SOURCE
        draft = hosted[1].with_suffix(".draft")
        draft.write_text(SOURCE.replace(old, new))
        draft.replace(hosted[1])

    write()
    return write


@pytest.fixture
def toy(newcomer, hosted, save):
    return newcomer().open(hosted[0], "sampler").source("Toy probabilities")


def box(visitor):
    return visitor.find('.inspector [data-stage="top_a"]')


def test_it_gets_a_slider_a_funnel_box_and_its_why_not(toy):
    toy.add("top_a")
    expect(toy.find(".stage-cards .card")).to_contain_text("below <b>a</b> times")
    expect(box(toy)).to_contain_text("keeps 4, holding 97%")  # the line is 0.2 of 0.5², or 5%
    toy.page.get_by_label("a, slider", exact=True).fill("0.8")
    expect(box(toy)).to_contain_text("keeps 2, holding 75%")
    toy.ask("Why not…", "snow")
    expect(toy.find(".lookup").first).to_contain_text("with a = 0.8, it kept 2 of 5 tokens, holding 75%")
    expect(toy.reload().control("own-top_a-a")).to_have_value("0.8")
    expect(box(toy)).to_contain_text("keeps 2,")


def test_saving_reloads_it_and_a_broken_file_leaves_the_last_good_version_running(toy, save):
    toy.add("top_a")
    expect(box(toy)).to_contain_text("keeps 4,")
    save(" ** 2", "")  # the line is now 0.2 of 0.5
    expect(box(toy)).to_contain_text("keeps 3,")

    save("p.max()", "p.max(")
    problem = toy.find(".file-problem")
    expect(problem).to_contain_text("mine.py, line 7: SyntaxError")
    expect(problem).to_contain_text("The last good version keeps running")
    toy.set(**{"own-top_a-a": 0.6})
    expect(box(toy)).to_contain_text("keeps 1,")  # 30%, where the first version's line would be 15%

    save("p.max()", "p.most()")
    expect(problem).to_be_empty()
    expect(toy.panel().locator(".problem")).to_contain_text("top_a failed at line 7 of mine.py: AttributeError")
    save("a: float = 0.2", "a: float = 0.2, loud: bool = True")
    expect(toy.control("own-top_a-loud")).to_be_checked()
    expect(toy.control("own-top_a-a")).to_have_value("0.6")
    expect(toy.panel().locator(".problem")).to_be_empty()


def test_a_text_says_when_the_file_has_changed_and_its_trace_opens_without_the_file(toy, save, visit):
    toy.source("Toy model").unfold("setup").add("top_a").set(max_new_tokens=1, **{"own-top_a-a": 0.8}).run("Run")
    expect(box(toy)).to_contain_text("keeps 2, holding 90%")  # of nice 50%, dog 40% and car 10%
    trace = toy.trace()
    save(" ** 2", " ** 9")
    expect(toy.panel().locator(".outdated")).to_contain_text("The file of stages has changed")
    expect(box(toy)).to_contain_text("keeps 3,")

    other = visit("sampler")
    other.upload("Open a file", "trace.json", json.dumps(trace).encode())
    expect(box(other)).to_contain_text("keeps 2, holding 90%")
    expect(other.row(" car")).to_contain_text("top_a")
    expect(other.find(".stage-cards .card")).to_contain_text("This playground has no stage of that name")
    expect(other.panel().locator(".problem")).to_be_empty()
    other.press("Remove top_a").run("Run")
    assert other.trace()["request"]["stages"] == {}


def test_a_check_shows_the_smallest_case_that_differs_and_is_made_again_on_saving(toy, save):
    toy.add("my_top_p").press("Check against top_p")
    marking = toy.find(".marking")
    expect(marking).to_contain_text("You kept 1, the reference 2. You dropped the token", timeout=PATIENCE_MS)
    expect(marking).to_contain_text("logits = [2, 1]")
    expect(marking.locator("td")).to_have_text(["73.1%", "100%", "73.1%", "26.9%", "removed", "26.9%"])  # e to 1
    save("ahead + p > top_p", "ahead >= top_p")
    expect(marking).to_contain_text("✓", timeout=PATIENCE_MS)
    expect(marking.locator("table")).to_have_count(0)


def test_under_greedy_it_runs_before_the_pick(toy):
    toy.choose("preset", "greedy").add("top_a")
    expect(box(toy)).to_contain_text("keeps 4, holding 97%")
    listed = toy.unfold("order").find(".order li span").all_text_contents()
    assert listed.index("top_a") == listed.index("temperature") - 1
