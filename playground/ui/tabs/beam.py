"""The Beam tab's controls. assets/js/page/beam.js drives them."""

import gradio as gr

from playground.runs.kinds.beam.request import BeamRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.openers import opener

SOURCES = [("Real model", "model"), ("Toy model", "table")]
VARIATIONS = [("Plain", "plain"), ("Groups", "groups"), ("Stochastic", "stochastic")]


def build(form: Form, menu: Menu) -> None:
    example = opener("beam")
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            controls.source_switch(form, SOURCES)
            with gr.Column(elem_classes="when when-model"):
                form.field(BeamRequest, "prompt", value=example["prompt"], lines=2, max_lines=6)
                form.slot("translate")
            controls.toy_table(form)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Search", primary=True)
                form.button("stop", "Stop")
        with gr.Column(elem_classes="dials"):
            for name in ("beam_width", "max_new_tokens", "length_penalty"):
                form.field(BeamRequest, name, value=example[name])
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            controls.constraint(form)
            with form.fold("variation", "Groups and chance"):
                _variation(form)
            with form.fold("rules", "More rules"):
                for name in ("no_repeat_ngram_size", "repetition_penalty", "early_stopping", "scoring"):
                    form.field(BeamRequest, name)
                controls.stop_strings(form)
            with form.fold("setup", "Model and chat mode"):
                form.model(menu.causal)
                controls.chat_switch(form)
                controls.healing_switch(form)
    with form.fold("widths", "Does a wider beam pay? Compare widths 1, 2, 4 and 8"):
        with gr.Row(elem_classes="actions"):
            form.button("widths", "Compare the widths", primary=True)
        form.slot("widths")


def _variation(form: Form) -> None:
    info = "Plain beams often differ by a word. Groups push them apart, and a stochastic search draws them by chance."
    form.add("variation", gr.Radio(VARIATIONS, value="plain", label="Kind of search", info=info, elem_classes="switch"))
    with gr.Column(elem_classes="when when-groups"):
        form.field(BeamRequest, "beam_groups", value=2)
        form.field(BeamRequest, "diversity_penalty", value=2)
    with gr.Column(elem_classes="when when-stochastic"):
        controls.seed(form)
