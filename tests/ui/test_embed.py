import shutil

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from playground.files.links import make_link
from tests.ui.visitor import AWKWARD

SCRIPT = "</script><i>x"
TABLE = f"<start>: The 1\nThe: {SCRIPT} 0.5, dog 0.3, car 0.2\n{SCRIPT}: ends 1\ndog: ends 1\ncar: ends 1"
FITS = "it => it.scrollWidth <= innerWidth && it.scrollHeight <= innerHeight"


def test_the_step_on_show_becomes_a_file_whose_sliders_work_offline_in_a_frame(newcomer, served, tmp_path):
    table = TABLE + "\nends: " + ", ".join(f"word{number} 0.1" for number in range(10))
    request = {"kind": "sample", "table": table, "prompt": "The", "preset": "raw", "top_k": 9, "max_new_tokens": 3}
    teacher = newcomer().open(f"{served}/#{make_link({'tab': 'sampler', 'request': request})}").on("sampler")
    expect(teacher.find(".inspector")).to_contain_text("Token 3")
    teacher.settle().find(".story .written .token").first.click()
    teacher.set(top_k=2)
    expect(teacher.find(".inspector")).to_contain_text("Token 1, with the knobs as they are now")
    dialog = teacher.share("Embed").page.locator("dialog")
    dialog.get_by_label("top-p").check()
    expect(dialog.frame_locator("iframe").get_by_role("slider")).to_have_count(2)
    snippet = dialog.get_by_label("HTML for your page").input_value()
    shutil.copy(teacher.download(lambda: teacher.press("Save the file")), tmp_path / "next-token-the.html")
    (tmp_path / "course.html").write_text(snippet)

    for width, scheme in ((1366, "light"), (390, "dark")):
        page = newcomer(width, offline=True, color_scheme=scheme).page
        page.goto((tmp_path / "course.html").as_uri())
        frame = page.frame_locator("iframe")
        assert list(page.locator("iframe").bounding_box().values())[2:] == [min(900, width - 16), 520]
        expect(frame.get_by_role("rowheader")).to_have_text([f"·{SCRIPT}", "·dog", "·car"])
        expect(frame.locator(".now")).to_have_text(["62.5%", "37.5%", "✕ top-k"])
        page.keyboard.press("Tab")
        for _ in range(10):
            page.keyboard.press("ArrowLeft")
        expect(frame.get_by_role("slider", name="Temperature")).to_have_value("0.5")
        expect(frame.locator(".now")).to_have_text(["73.5%", "26.5%", "✕ top-k"])  # 25 to 9
        frame.get_by_role("slider", name="Top-p").fill("0.7")
        expect(frame.locator(".now")).to_have_text(["100%", "✕ top-p", "✕ top-k"])
        expect(frame.get_by_role("status")).to_have_text("Keeps 1 of 3 tokens.")
        frame.get_by_role("button", name="Reset").click()
        expect(frame.locator(".now")).to_have_text(["62.5%", "37.5%", "✕ top-k"])
        assert frame.locator("html").evaluate(FITS)
        page.goto((tmp_path / "next-token-the.html").as_uri())
        expect(page.locator(".now")).to_have_count(3)
        assert not Axe().run(page, context=".pg").response["violations"]


def test_a_chats_step_fits_with_four_sliders_and_a_beam_search_says_why_it_has_none(newcomer, served):
    messages = [{"role": "user", "content": AWKWARD * 9}]
    link = make_link({"tab": "chat", "request": {"kind": "sample", "messages": messages, "max_new_tokens": 3}})
    teacher = newcomer().open(f"{served}/#{link}").on("chat")
    expect(teacher.panel().locator(".notice, .asked, .turn").filter(has_text=AWKWARD).first).to_be_visible()
    on_the_page = teacher.settle().find(".inspector .bars .now").all_inner_texts()[:8]
    dialog = teacher.share("Embed").page.locator("dialog")
    for slider in ("top-k", "min-p", "top-p"):
        dialog.get_by_label(slider).check()
    file = teacher.download(lambda: teacher.press("Save the file"))
    page = newcomer(offline=True).page
    page.set_content(file.read_text(encoding="utf-8"))
    expect(page.get_by_role("slider")).to_have_count(4)
    assert page.locator(".now").all_inner_texts()[:8] == on_the_page
    expect(page.locator(".question")).to_contain_text(AWKWARD)
    for width in (900, 374):
        page.set_viewport_size({"width": width, "height": 520})
        assert page.locator("html").evaluate(FITS)

    teacher.press("Close").tab("beam").share("Embed")
    expect(teacher.panel().get_by_role("alert")).to_contain_text("Open a token in Sampler or Chat")
