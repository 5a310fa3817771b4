"""The Speculate tab's controls. assets/js/page/speculate.js drives them."""

import gradio as gr

from playground.runs.kinds.speculate.request import LOOKUP, SpeculateRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import AUTOMATIC, Menu, Models
from playground.ui.openers import opener
from playground.ui.stage_cards import MAIN_KNOBS

SOURCES = [("Real models", "model"), ("Toy models", "table")]

TOY_TARGET = """\
<start>: sun 1
sun: sun 0.6, cloud 0.3, rain 0.1
cloud: sun 0.3, cloud 0.3, rain 0.4
rain: sun 0.2, cloud 0.3, rain 0.5"""
TOY_DRAFT = """\
<start>: sun 1
sun: sun 0.8, cloud 0.1, rain 0.1
cloud: sun 0.2, cloud 0.6, rain 0.2
rain: sun 0.1, cloud 0.1, rain 0.8"""


def build(form: Form, menu: Menu) -> None:
    example = opener("speculate")
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            controls.source_switch(form, SOURCES)
            with gr.Column(elem_classes="when when-model"):
                form.field(SpeculateRequest, "prompt", value=example["prompt"], lines=2, max_lines=6)
                form.slot("translate")
                _models(form, menu.causal, example["model"], example["draft"])
            with gr.Column(elem_classes="when when-table"):
                _toys(form)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Speculate", primary=True)
                form.button("stop", "Stop")
        with gr.Column(elem_classes="dials"):
            form.field(SpeculateRequest, "draft_tokens", value=example["draft_tokens"])
            form.field(SpeculateRequest, "temperature", value=example["temperature"])
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            with form.fold("knobs", "More knobs, for both models"):
                choices, info = [*controls.PRESET_CHOICES, ("your own", "custom")], "A ready-made set of knobs."
                form.field(SpeculateRequest, "preset", value="custom", choices=choices, info=info)
                for name in MAIN_KNOBS[1:]:
                    form.field(SpeculateRequest, name, value=example[name])
                controls.further_knobs(form)
            with form.fold("setup", "Length, timing and seed"):
                controls.limits(form, example["max_new_tokens"])
                with gr.Column(elem_classes="when when-model"):
                    form.field(SpeculateRequest, "time_plain", value=True)
                    controls.chat_switch(form)
                controls.seed(form)


def _models(form: Form, offered: Models, target: str, draft: str) -> None:
    """The example's pair, if this host offers both. Otherwise its own first model, with lookup."""
    drafts = [("lookup: copy earlier text", LOOKUP), *(choice for choice in offered.choices if choice[1] != AUTOMATIC)]
    if not {target, draft} <= {name for _, name in drafts}:
        target, draft = offered.first, LOOKUP
    form.model(Models(offered.choices, target), label="Target", info="The model whose text you want.")
    info = "It guesses ahead: a smaller model of the same family, or lookup."
    form.model(Models(drafts, draft), "draft", label="Draft", info=info)


def _toys(form: Form) -> None:
    info = "Each line gives some words, then what may follow them."
    form.field(SpeculateRequest, "table", value=TOY_TARGET, label="Toy target", lines=4, info=info, elem_classes="code")
    info = "It guesses ahead, with the target's words. Leave it empty for lookup."
    form.field(SpeculateRequest, "draft_table", value=TOY_DRAFT, lines=4, info=info, elem_classes="code")
    form.field(SpeculateRequest, "prompt", "table_prompt", value="sun", info="Words from the table.", max_lines=1)
