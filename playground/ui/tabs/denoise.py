"""The Denoise tab's controls. assets/js/page/denoise/tab.js drives them."""

import gradio as gr

from playground.decoding.denoise.policies import POLICIES
from playground.runs.kinds.denoise.request import ContinueRequest, InfillRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.openers import opener
from playground.ui.own_stages import has_own_stages

SOURCES = [("One gap", "gap"), ("Several gaps", "gaps"), ("Continue", "continue"), ("Toy texts", "texts")]
LAYOUTS = [("the model's own", ""), ("window", "window"), ("canvas", "canvas")]
TWO_CITIES = "New York: 0.7\nSan Diego: 0.3"


def build(form: Form, menu: Menu) -> None:
    example = opener("denoise")
    policies = [(name.replace("_", " "), name) for name in POLICIES] + [("your own", "own")] * has_own_stages()
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            controls.source_switch(form, SOURCES, "Task")
            _inputs(form, example)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Denoise", primary=True)
                form.button("stop", "Stop")
            with gr.Column(elem_classes="when when-known"):
                form.button("tally", "Run 1,000 times")
            form.slot("caveat")
        with gr.Column(elem_classes="dials"):
            info = "The rule that picks which masks to fill first."
            form.add("policy", gr.Dropdown(policies, value="confidence", label="Policy", info=info, filterable=False))
            form.slot("own")
            for name in ("steps", "threshold", "entropy_bound", "remask"):
                with gr.Column(elem_classes=f"when when-{name}"):
                    form.field(InfillRequest, name, value=example[name])
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            with form.fold("draw", "Schedule and candidates"):
                _drawing(form, example)
            with form.fold("setup", "Model and seed"):
                with gr.Column(elem_classes="when when-model"):
                    form.model(menu.masked)
                controls.seed(form)
    with gr.Column(elem_classes="when when-known"), form.fold("validity", "Which policy needs the fewest passes?"):
        with gr.Row(elem_classes="actions"):
            form.button("validity", "Plot valid texts against passes", primary=True)
        form.slot("validity")
    with gr.Column(elem_classes="when when-model"):
        with form.fold("policies", "Compare the policies, on one seed"):
            ticked = [name for _, name in policies]
            info = "Each fills the text above."
            form.add("policies", gr.CheckboxGroup(policies, value=ticked, label="Policies", info=info))
            with gr.Row(elem_classes="actions"):
                form.button("policies", "Compare the policies", primary=True)
            form.slot("policies")
        with gr.Column(elem_classes="when when-steps"), form.fold("quality", "Do more steps write better text?"):
            with gr.Row(elem_classes="actions"):
                form.button("quality", "Plot steps against quality", primary=True)
            form.slot("quality")


def _inputs(form: Form, example: dict[str, object]) -> None:
    with gr.Column(elem_classes="when when-gap"):
        for name in ("prefix", "missing_tokens", "suffix"):
            form.field(InfillRequest, name, value=example[name])
    with gr.Column(elem_classes="when when-gaps"):
        info = "Write [gap 2] wherever two tokens are missing."
        text = "The [gap 2] sat on the [gap 1] and watched the [gap 2] outside."
        form.field(InfillRequest, "text", value=text, lines=3, info=info)
    with gr.Column(elem_classes="when when-continue"):
        form.slot("conversation")
        form.field(ContinueRequest, "prompt", value="The history of Rome begins with", lines=2)
        controls.chat_switch(form)
        form.field(ContinueRequest, "max_new_tokens", value=16)
        form.field(ContinueRequest, "block_size", value=8)
    with gr.Column(elem_classes="when when-texts"):
        info = "One a line, each with the same number of words. A weight may follow a colon."
        form.field(InfillRequest, "texts", value=TWO_CITIES, lines=3, max_lines=4, info=info, elem_classes="code")
        box = {"info": None, "placeholder": "all masked, or write: New [gap 1]", "max_lines": 2}
        form.field(InfillRequest, "text", "texts_text", **box)


def _drawing(form: Form, example: dict[str, object]) -> None:
    with gr.Column(elem_classes="when when-schedule"):
        form.field(InfillRequest, "schedule")
    with gr.Column(elem_classes="when when-model"):
        form.field(InfillRequest, "temperature", value=example["temperature"])
        form.field(InfillRequest, "top_k")
    with gr.Column(elem_classes="when when-texts"):  # The true probabilities, until a knob is moved.
        form.field(InfillRequest, "temperature", "texts_temperature", value=1)
        form.field(InfillRequest, "top_k", "texts_top_k", value=0)
    with gr.Column(elem_classes="when when-gap when-gaps"):
        form.field(InfillRequest, "allow_eos")
    with gr.Column(elem_classes="when when-continue"):
        form.field(ContinueRequest, "allow_eos", "continue_allow_eos")
        info = "A window shows the model one block of masks. A canvas shows it all of them, and fills one block."
        form.add("layout", gr.Dropdown(LAYOUTS, value="", label="Layout", info=info, filterable=False))
        with gr.Column(elem_classes="when when-window"):
            form.field(ContinueRequest, "window")
        controls.stop_strings(form)
