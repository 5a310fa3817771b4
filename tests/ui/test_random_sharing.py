"""A sender acts at random. A fresh browser that opens their link must show what they see, and nothing else of theirs.

Each text that the sender types holds a word of its own, so a leak can be found. `SHARING_SEEDS=20` plays more games.
"""

import json
import os
import random
import re

import pytest
from playwright.sync_api import expect

from playground.files.links import read_link
from playground.ui.openers import TABS
from tests.ui.visitor import PATIENCE_MS
from tests.ui.work import RUN_BUTTONS

# An earlier turn arrives as plain text: of several replies, the one that the chat went on from.
RESULT = """(panel) => {
    const all = (node, selector) => [...node.querySelectorAll(selector)];
    const said = (turn) => {
        const reply = turn.querySelector("li:has(.badge:not(.ending, .warm))") ?? turn.querySelector(".written");
        return (reply ? all(reply, ".token") : all(turn, ".text")).map((it) => it.textContent).join("");
    };
    const next = panel.querySelector(".written .token") ? "" : ", .inspector .bars";
    const parts = `.turn:last-child, .story, .ranking tbody, .tree, .question .lookups, .heat${next}`;
    return {
        turns: all(panel, ".turn:not(:last-child)").map(said),
        parts: all(panel, parts).map((it) => it.textContent),
        forced: all(panel, ".turn:last-child .forced, .story .forced").map((it) => it.textContent),
        stopped: panel.querySelector(".status").textContent.includes("Stopped"),
    };
}"""


class Sender:
    """The actions that all tabs have. One that does not apply just now does nothing."""

    actions = ("run", "force", "knob", "branch", "stop", "reload", "undo")

    def __init__(self, visitor, dice):
        self.visitor, self.dice, self.words = visitor, dice, []

    def word(self):
        self.words.append(f"zq{len(self.words)}x")
        return self.words[-1]

    def any_of(self, selector):
        found = self.visitor.find(selector).locator("visible=true").all()
        return self.dice.choice(found) if found else None

    def click(self, selector):
        if it := self.any_of(selector):
            it.click()

    def start(self, **values):
        self.visitor.set(**values)
        with self.visitor.page.expect_request(re.compile("playground/run")):
            self.visitor.press(RUN_BUTTONS[self.visitor.name])

    def stop_after(self, sign):
        expect(self.visitor.find(".status progress")).to_be_visible()
        expect(sign).to_be_attached(timeout=PATIENCE_MS)
        self.visitor.press("Stop").settle()

    def force(self):
        self.click(".written .token.pick")
        if bar := self.any_of(".bars .row:not(.chosen) button.take"):
            self.visitor.run(bar.click)

    def branch(self):
        self.click(".branch .open")

    def reload(self):
        self.visitor.reload()

    def undo(self):
        self.click(".undo button")


class ChatSender(Sender):
    actions = (*Sender.actions, "retry", "new_chat", "several", "edit")

    def begin(self):
        self.visitor.tab("rank").set(rank_question=self.word()).tab("chat").unfold("setup", "knobs").add("logit bias")

    def send(self, **values):
        usual = {"max_new_tokens": 4, "n": 1, "logit_bias": "", "seed": self.dice.randrange(1000)}
        self.visitor.set(**usual | values, system=f"You are {self.word()}.", message=f"Who is {self.word()}?")
        with self.visitor.page.expect_request(re.compile("playground/run")):
            self.visitor.press("Send")

    def run(self):
        self.send()

    def retry(self):
        if self.any_of(".turn.user"):
            self.start(seed=self.dice.randrange(1000), max_new_tokens=4)

    def new_chat(self):
        self.visitor.press("New chat")
        self.send()

    def several(self):
        self.send(n=3, temperature=1.5)
        self.visitor.settle()
        self.click(".turn:last-child li button")

    def edit(self):
        self.click(".turn.user header button")
        self.visitor.set(max_new_tokens=4).find(".editor textarea").fill(f"What is {self.word()}?")
        self.visitor.run("Save and send")

    def knob(self):
        self.visitor.set(top_k=self.dice.randrange(2, 50), system=self.word(), message=self.word())

    def stop(self):
        self.send(max_new_tokens=40, logit_bias="2: -100")
        self.stop_after(self.visitor.find(".turn", has_text=self.words[-1]).locator("+ .turn .token").nth(1))


class SamplerSender(Sender):
    actions = (*Sender.actions, "step", "back", "retype")

    def begin(self):
        self.visitor.tab("compare").set(prompt=self.word()).tab("sampler")
        self.visitor.unfold("setup").add("logit bias").set(logit_bias="2: -100")

    def retype(self):
        prompt = f"Dear {self.word()}, I"
        expect(self.visitor.set(prompt=prompt).find(".story")).to_have_text(prompt, timeout=PATIENCE_MS)

    def run(self):
        self.retype()
        self.start(max_new_tokens=5, seed=self.dice.randrange(1000))

    def step(self):
        self.visitor.run("Step")

    def back(self):
        self.visitor.press("Back")

    def knob(self):
        self.visitor.set(temperature=self.dice.choice([0.5, 0.8, 1.3]), top_k=self.dice.randrange(3, 50))

    def stop(self):
        self.retype()
        self.start(max_new_tokens=60)
        self.stop_after(self.visitor.find(".written .token").nth(1))


class BeamSender(Sender):
    actions = ("run", "why_not", "knob", "penalty", "stop", "reload", "undo")

    def begin(self):
        self.visitor.unfold("rules").source("Toy model").set(table_prompt=self.word()).source("Real model")

    def run(self):
        self.start(prompt=f"Dear {self.word()}, I", max_new_tokens=4)

    def why_not(self):
        self.visitor.run(lambda: self.visitor.ask("Why not this text?", self.dice.choice(["am here", "hope so"])))

    def knob(self):
        self.visitor.set(beam_width=self.dice.randrange(1, 5), prompt=self.word())

    def penalty(self):
        self.visitor.set(length_penalty=self.dice.choice([0, 0.5, 2]))

    def stop(self):
        self.start(prompt=f"Dear {self.word()}, I", max_new_tokens=60, early_stopping=False)
        self.stop_after(self.visitor.find(".fold", has_text=self.words[-1]))


class DenoiseSender(Sender):
    actions = ("run", "force", "again", "knob", "stop", "reload", "undo")

    def begin(self):
        self.visitor.unfold("setup").source("Continue").set(prompt=self.word()).source("One gap")

    def run(self):
        self.start(prefix=f"Dear {self.word()}, I", missing_tokens=4, steps=3, seed=self.dice.randrange(1000))

    def force(self):
        self.click(".cell.pick")
        if bar := self.any_of(".cellcard button.take"):
            self.visitor.run(bar.click)

    def again(self):
        self.start()

    def knob(self):
        self.visitor.choose("policy", self.dice.choice(["random", "margin"])).set(suffix=f"and {self.word()}.")

    def stop(self):
        self.start(prefix=f"Dear {self.word()}, I", missing_tokens=20, steps=20)
        self.stop_after(self.visitor.find(".story", has_text=self.words[-1]))


class SpeculateSender(Sender):
    actions = ("run", "look", "knob", "stop", "reload", "undo")

    def begin(self):
        self.visitor.unfold("setup").choose("draft", "lookup: copy earlier text").set(time_plain=False)

    def run(self):
        self.start(prompt=f"{self.word()} one two one", max_new_tokens=5, seed=self.dice.randrange(1000))

    def look(self):
        self.click(".story .token")

    def knob(self):
        self.visitor.set(draft_tokens=self.dice.randrange(1, 6), prompt=self.word())

    def stop(self):
        self.start(prompt=f"{self.word()} 1, 2, 3, 4,", max_new_tokens=400, temperature=0)
        self.stop_after(self.visitor.find(".story", has_text=self.words[-1]).locator(".token").first)


SENDERS = {
    "speculate": SpeculateSender,
    "chat": ChatSender,
    "sampler": SamplerSender,
    "beam": BeamSender,
    "denoise": DenoiseSender,
}


def check_link(sender, receiver, story):
    visitor = sender.visitor
    url = visitor.link()
    seen = visitor.settle().panel().evaluate(RESULT)
    receiver.open(url).on(visitor.name)
    notice = receiver.panel().locator(".panel-top .notice", has_text="sender's")
    expect(notice).to_be_visible(timeout=PATIENCE_MS)
    assert notice.text_content().startswith("Repeated from a link"), story
    assert receiver.settle().panel().evaluate(RESULT) == seen, story

    on_show = json.dumps([seen, visitor.panel().locator(".view > .fold").all_text_contents()])
    link = read_link(url).to_dict()
    for message in link["request"].get("messages") or []:
        if message["role"] == "system":  # the dialog says that the run's own system prompt is shared
            on_show += message["content"]
    received = json.dumps(link) + receiver.page.locator("body").text_content()
    assert [word for word in sender.words if word in received and word not in on_show] == [], story


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHARING_SEEDS", "1"))))
@pytest.mark.parametrize("tab", TABS)
def test_a_link_shows_what_the_sender_sees_and_nothing_else_of_theirs(visit, newcomer, tab, seed):
    dice = random.Random(f"{tab} {seed}")
    sender = SENDERS[tab](visit(tab), dice)
    sender.begin()
    story = ["run", *dice.sample(sender.actions, len(sender.actions)), *dice.choices(sender.actions, k=3)]
    shares = {*dice.sample(range(1, len(story)), 3), story.index("stop"), len(story) - 1}
    for at, action in enumerate(story):
        getattr(sender, action)()
        sender.visitor.page.wait_for_timeout(200)  # a press reaches the script by way of Gradio
        sender.visitor.settle()
        if at in shares:
            receiver = newcomer()
            check_link(sender, receiver, story[: at + 1])
            receiver.page.close()
