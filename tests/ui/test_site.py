"""The static site in Chromium, on a plain file server under a sub-path.

To take every lesson of a site that is already built: BUILT_SITE=FOLDER pytest tests/ui/test_site.py -k solves
"""

import base64
import json
import os
import random
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import playground
from playground.cli import main
from playground.files.links import fingerprint, read_link
from playground.lessons.shelf import lessons
from scripts.file_server import file_server
from tests.site.course import HOSTILE, TOY_LESSON, own_lessons

LIVE = "https://playground.example/live"
SHIPPED = ["01-tokens", "03-temperature", "25-two-temperatures"]


class Site:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.cards = {card["id"]: card for card in json.loads((folder / "course.json").read_bytes())["lessons"]}

    def recording(self, lesson):
        return json.loads((self.folder / self.cards[lesson]["request"]["recording"]).read_bytes())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = Path(os.environ.get("BUILT_SITE") or tmp_path_factory.mktemp("site"))
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("BUILT_SITE"):
            own_lessons(patch, tmp_path_factory.mktemp("lessons"), toy=TOY_LESSON)
            assert main(["site", str(folder), "--no-examples", "--playground", LIVE, "--lessons", *SHIPPED, "toy"]) == 0
    with file_server(folder) as url:
        yield Site(folder, url)


@pytest.fixture
def student(newcomer, site):
    """Opens the site. Nothing that it asks for may be missing, or lie outside its sub-path."""
    strays = []

    def arrive(fragment="", **options):
        visitor = newcomer(**options)
        visitor.page.on("response", lambda it: it.status >= 400 and strays.append(it.url))
        visitor.page.on("request", lambda it: it.url.startswith((site.url, "blob:", "data:")) or strays.append(it.url))
        visitor.page.goto(site.url + fragment)
        return visitor

    yield arrive
    assert not strays


def take(visitor, card):
    """From the prediction to the challenge."""
    strip = visitor.page.locator("section.lesson")
    visitor.press(card["options"][card["answer"]], strip)
    expect(strip).to_contain_text(card["explanation"])
    expect(visitor.page.locator(".result .view").first).to_be_visible()
    visitor.press("On to the challenge", strip)


def set_controls(visitor, recording, values):
    for control in recording["controls"]:
        if control["name"] in values:
            at = control["values"].index(values[control["name"]])
            if control["slides"]:
                visitor.page.locator(f"#control-{control['name']}").fill(str(at))
            else:
                visitor.page.locator(f"[name=control-{control['name']}]").nth(at).check()


def verdict(visitor):
    status = visitor.page.locator("section.lesson").get_by_role("status")
    visitor.press("Hint").press("Check my run")
    expect(status).not_to_contain_text("Hint:")
    return status.locator("p").first.text_content()


def trace_on_show(visitor):
    visitor.page.locator("summary", has_text="Share").click()
    return json.loads(visitor.download(lambda: visitor.press("Trace as JSON")).read_bytes())


def linked(link):
    link.and_(link.page.locator("[href]")).wait_for()
    return read_link(link.get_attribute("href"))


@pytest.mark.parametrize("width", [1366, 390])
def test_a_student_solves_each_lesson_and_keeps_the_ticks(student, site, width):
    cards = [card for card in site.cards.values() if card["id"] != "toy"]
    visitor = student(f"#lesson={cards[0]['id']}", width=width)
    for card in cards:
        lesson, recording = lessons()[card["id"]], site.recording(card["id"])
        take(visitor, card)
        joint = {it["name"]: it["start"] for it in recording["controls"] if it["joint"]}
        *_, wrong = (it for it in recording["positions"] if not it["verdict"]["passed"] and it["at"].keys() <= {*joint})
        set_controls(visitor, recording, joint | wrong["at"])
        assert verdict(visitor) == f"Not yet. {wrong['verdict']['message']}", card["id"]
        solution = lesson.solution.model_dump(mode="json")
        set_controls(visitor, recording, {name: solution[name] for name in joint})
        assert verdict(visitor).startswith("✓ Solved."), card["id"]
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= width, card["id"]
        assert linked(visitor.page.locator(".bar a.live")).request.kind == card["kind"]
        if card is not cards[-1]:
            visitor.press("Next lesson")
    visitor.page.reload()
    expect(visitor.page.locator(".result .view").first).to_be_visible()
    assert verdict(visitor).startswith("✓ Solved.")
    visitor.press("Lessons")
    expect(visitor.page.locator("dialog .badge")).to_have_count(len(cards))


def chances(trace):
    """The numbers of the bars, or of a search's texts."""
    if trace["request"]["kind"] == "distribution":
        return [token[name] for token in trace["steps"][0]["choice"]["leaders"] for name in ("p", "final")]
    numbers = []
    text = json.dumps([trace["outputs"], trace["details"]])
    json.loads(text, parse_float=numbers.append, parse_int=numbers.append)
    return list(map(float, numbers))


@pytest.mark.parametrize("name", SHIPPED)
def test_at_random_positions_the_site_shows_what_the_server_gives(student, site, served, name):
    visitor, recording, dice = student(f"#lesson={name}"), site.recording(name), random.Random(name)
    take(visitor, site.cards[name])
    for _ in range(3):
        values = {control["name"]: dice.choice(control["values"]) for control in recording["controls"]}
        set_controls(visitor, recording, values)
        request = lessons()[name].script.request | values
        with httpx.Client(base_url=served, trust_env=False, timeout=120) as http:
            lines = list(map(json.loads, http.post("/playground/run", json={"request": request}).iter_lines()))
            theirs = [it["trace"] for it in lines if "trace" in it][-1]
            theirs["steps"] = [it["step"] for it in lines if "step" in it]
            file = {"data": base64.b64encode(json.dumps(theirs).encode()).decode(), "name": "run.json", "lesson": name}
            judged = http.post("/playground/call/challenge", json={"argument": file}).json()["verdict"]
        assert verdict(visitor) == ("✓ Solved. " if judged["passed"] else "Not yet. ") + judged["message"]
        ours = trace_on_show(visitor)
        assert ours["request"] == theirs["request"]
        assert chances(ours), name
        assert chances(ours) == pytest.approx(chances(theirs), rel=1e-2, abs=1e-4)  # two processes may round apart
        link = linked(visitor.page.locator(".bar a.live"))
        assert link.request.model_dump(mode="json") == theirs["request"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault(student, site, scheme):
    visitor = student(color_scheme=scheme)

    def audit():
        found = Axe().run(visitor.page).response
        assert found["passes"]
        serious = [fault for fault in found["violations"] if fault["impact"] in ("serious", "critical")]
        assert not [(fault["id"], node["html"][:160]) for fault in serious for node in fault["nodes"][:3]]

    expect(visitor.page.locator(".start-token").first).to_be_visible()
    audit()
    visitor.press("Lessons")
    audit()
    visitor.press(site.cards["01-tokens"]["title"])
    take(visitor, site.cards["01-tokens"])
    audit()
    visitor.page.goto(f"{site.url}#lesson=toy")
    take(visitor, site.cards["toy"])
    audit()


def test_text_from_a_lesson_or_a_model_stays_text_and_a_hand_in_keeps_its_note(student, site):
    visitor = student("#lesson=toy")
    page = visitor.page
    expect(page.locator("section.lesson h2")).to_contain_text(HOSTILE)
    take(visitor, site.cards["toy"])
    expect(page.locator(".result .story")).to_contain_text("<i>y</i>")
    set_controls(visitor, site.recording("toy"), {"prompt": "<i>y</i>"})
    expect(page.locator(".controls")).to_contain_text("“<i>y</i>”")
    assert HOSTILE in verdict(visitor)
    page.locator("summary", has_text="Share").click()
    visitor.press("Add to my hand-in")
    page.get_by_label("Your note").fill(HOSTILE)
    assert page.locator("#course i, dialog i, img").count() == 0
    assert page.evaluate("window.hacked") is None

    # Transactions end in order, so once this one has, the run is stored.
    page.evaluate("import('./js/page/state/database.js').then(({ Database }) => new Database().names())")
    page.reload()
    visitor.press("Hand-in (1)")
    expect(page.get_by_label("Your note")).to_have_value(HOSTILE)
    file = visitor.download(lambda: visitor.press("Download the hand-in"))
    [run] = json.loads(file.read_text("utf-8").split('id="runs">')[1].split("</script>")[0])["runs"]
    assert (run["note"], run["trace"]["request"]["prompt"]) == (HOSTILE, "<i>y</i>")


def test_what_was_not_recorded_says_so_and_links_to_that_run(student, site):
    visitor = student()
    page = visitor.page
    visitor.press("Pick the next word")
    expect(page.locator(".start-sentence .picked")).to_have_count(1)
    loaded = page.evaluate("performance.getEntriesByType('resource').map((it) => [it.name, it.decodedBodySize])")
    assert 300_000 < sum(size for _, size in loaded) < 1_000_000
    assert not [name for name, _ in loaded if "/recordings/" in name or "/results/" in name]

    page.get_by_label("Or begin a sentence of your own").fill("My cat is")
    visitor.press("Use my sentence")
    expect(page.locator(".start-problem")).to_contain_text("needs a live model")
    link = page.locator(".start-problem a")
    assert linked(link).request.prompt == "My cat is"
    assert link.get_attribute("href").startswith(f"{LIVE}#2.")

    visitor.press("Take the lesson on tokens")
    take(visitor, site.cards["01-tokens"])
    for word, answer in [("Paris", "0.0074%"), ("Lyon", "needs a live model")]:
        page.get_by_label("Why not…", exact=True).fill(word)
        visitor.press("Look it up")
        expect(page.locator(".lookups").first).to_contain_text(answer)
    link = linked(page.locator(".bar a.live"))
    assert link.fingerprint == fingerprint(playground.run(link.request))
