"""Drives the page as a person does: by labels and buttons."""

import json
import re

from playwright.sync_api import expect

PATIENCE_MS = 120_000
AWKWARD = "<b>x</b> ${1+1} {{x}} 😀 你好"

TOOLS = {
    "choose": "Choose among samples",
    "rank": "Rank answers",
    "surprise": "Surprise",
    "compare": "Compare decoders",
    "accuracy": "Accuracy",
    "detect": "Watermark",
    "response": "Open a response",
}

expect.set_options(timeout=30_000)


class Visitor:
    def __init__(self, page, new=False):
        self.page, self.faults, self.hosts = page, [], set()
        self.name, self.new = "chat", new
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: self.hosts.update(re.findall(r"^\w+://([^/:]+)", request.url)))
        page.on("dialog", lambda dialog: dialog.accept())

    def open(self, url, tab=None):
        """A new visitor lands on Start. Given no tab and no link, they go on to Chat."""
        if self.new and "#" not in url:
            tab = tab or "chat"
        self.new = False
        self.page.goto(url)
        self.page.wait_for_selector(".masthead")
        self._mounted()
        return self.tab(tab) if tab else self

    def reload(self):
        """The tab that was on show has to come back by itself."""
        self.page.reload()
        return self.on(self.name)

    def clear_everything(self):
        """Close whatever is open, and do as the next person at a shared computer would."""
        self.page.evaluate("""() => {
            for (const dialog of document.querySelectorAll("dialog")) dialog.close();
            for (const details of document.querySelectorAll("details")) details.open = false;
        }""")
        self.press("Saved work").press("Clear everything").press("Yes, clear everything")
        expect(self.page.locator("dialog")).to_have_count(0)
        return self.on("start")

    def another_browser_tab(self):
        other = Visitor(self.page.context.new_page())
        other.page.on("pageerror", lambda error: self.faults.append(error.stack))
        return other

    def tab(self, name):
        """A tab, or a tool of the Evaluate tab."""
        self.page.get_by_role("tab", name="Evaluate" if name in TOOLS else name.title()).click()
        if name in TOOLS:
            self.press(TOOLS[name], self.page.locator(".tool-switch"))
        return self.on(name)

    def on(self, name):
        """Wait until this tab is the one on show."""
        self.name = name
        expect(self.find(".start-bar").first if name == "start" else self.panel()).to_be_visible(timeout=PATIENCE_MS)
        return self._mounted()

    def _mounted(self):
        """A frame after Gradio first draws a control, it sets its value again. Only a robot can type before that."""
        self.page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")
        return self

    def find(self, selector, **filters):
        return self.page.locator(f"#{self.name}-tab").locator(selector, **filters)

    def control(self, key):
        return self.page.locator(f"#{self.name}-{key}").locator("textarea, input:not([type=range])").first

    def set(self, **values):
        for key, value in values.items():
            if isinstance(value, bool):
                self.control(key).set_checked(value)
            else:
                self.control(key).fill(str(value))
        return self

    def choose(self, key, option):
        self.control(key).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self

    def source(self, label, key="source"):
        self.page.locator(f"#{self.name}-{key}").get_by_text(label, exact=True).click()
        return self

    def unfold(self, *keys):
        for key in keys:
            fold = self.page.locator(f"#{self.name}-{key}-fold")
            fold.locator("> button").click()
            expect(fold.locator(".block").first).to_be_attached()
            self._mounted()
        return self

    def add(self, *labels):
        """Add stages from the menu."""
        for label in labels:
            self.find("summary", has_text="Add a stage").click()
            self.press(f"Add {label}")
        return self

    def panel(self, fold=None):
        if fold:
            return self.page.locator(f"#{self.name}-{fold}-fold").locator(".panel")
        return self.find(".workspace .panel").nth(1 if self.name == "surprise" else 0)  # its overlay comes first

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).locator("visible=true").first.click()
        return self

    def run(self, action, within=None):
        """Press a button, or call a function, that starts a run, and wait for the run to end."""
        with self.page.expect_request(re.compile("playground/run")):
            self.press(action, within) if isinstance(action, str) else action()
        return self.settle()

    def settle(self):
        expect(self.page.locator(".status progress")).to_have_count(0, timeout=PATIENCE_MS)
        return self

    def ask(self, label, text):
        box = self.page.locator(f"#{self.name}-tab").get_by_label(label, exact=True).locator("visible=true")
        box.fill(text)
        box.press("Enter")

    def share(self, item, panel=None):
        panel = panel or self.panel()
        panel.locator("summary", has_text="Share").click()
        return self.press(item, panel)

    def download(self, action):
        with self.page.expect_download() as download:
            action()
        return download.value.path()

    def trace(self, panel=None):
        """The run on show, by way of its download."""
        return json.loads(self.download(lambda: self.share("Trace as JSON", panel)).read_bytes())

    def link(self, panel=None, ticked=()):
        self.press("Copy link", panel or self.panel())
        for branch in ticked:
            self.page.locator("dialog").get_by_label(branch).check()
        url = self.page.get_by_label("Link", exact=True).input_value()
        self.press("Close", self.page.locator("dialog"))
        return url

    def upload(self, button, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def row(self, token):
        """The inspector's row for a token."""
        exact = re.compile(f"^{re.escape(token)}$")
        return self.find(".inspector .bars .row").filter(has=self.page.locator(".chip", has_text=exact)).first

    def plotted(self, label):
        """A chart's series, once they have been drawn."""
        chart = self.page.get_by_role("img", name=label).locator("visible=true").first
        expect(chart.locator("svg")).to_be_attached()
        # A redraw is due within 250 ms. The page's timers fire in order, however busy the machine is.
        self.page.evaluate("new Promise((resolve) => setTimeout(resolve, 260))")
        return chart.evaluate("chart => chart.data")
