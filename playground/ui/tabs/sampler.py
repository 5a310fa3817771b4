"""The Sampler tab's controls. assets/js/page/sampler.js drives them."""

import gradio as gr

from playground.runs.kinds.sample.request import SampleRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.openers import opener

SOURCES = [("Real model", "model"), ("Toy probabilities", "toy"), ("Toy model", "table")]


def build(form: Form, menu: Menu) -> None:
    form.label(probs="Toy probabilities", labels="Toy probabilities", seeds="Seeds")
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            controls.source_switch(form, SOURCES)
            with gr.Column(elem_classes="when when-model"):
                form.field(SampleRequest, "prompt", value=opener("sampler")["prompt"], lines=2, max_lines=6)
                form.slot("translate")
            with gr.Column(elem_classes="when when-toy"):
                info = "A word and its probability, one a line."
                chances = "sun 0.5\nrain 0.25\nsnow 0.15\nfog 0.07\nfrogs 0.03"
                form.add("toy", gr.Textbox(chances, label="Toy probabilities", info=info, lines=5, elem_classes="code"))
            controls.toy_table(form)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Run", primary=True)
                form.button("stop", "Stop")
                form.button("step", "Step")
                form.button("back", "Back")
        with gr.Column(elem_classes="dials"):
            controls.main_knobs(form, "raw")
        with gr.Column(elem_classes="output"):
            form.slot("loop", elem_classes="loop-slot")
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            controls.constraint(form)
            controls.further_knobs(form)
            with form.fold("setup", "Model, length and seed"):
                with gr.Column(elem_classes="when when-model"):
                    form.model(menu.causal)
                    controls.chat_switch(form)
                with gr.Column(elem_classes="when when-model when-table"):
                    controls.healing_switch(form)
                    controls.limits(form, 50)
                controls.seed(form)
    with gr.Column(elem_classes="when when-constrained"):
        _costs(form)


def _costs(form: Form) -> None:
    with form.fold("free", "Free against constrained: how often is the text valid?"):
        info = "Each seed writes one text with the constraint and one without, under your knobs."
        form.add("free_seeds", gr.Number(8, label="Seeds", info=info))
        with gr.Row(elem_classes="actions"):
            form.button("free", "Write both", primary=True)
        form.slot("free")
    with form.fold("weigh", "Masking is not conditioning: how does the constraint bend the probabilities?"):
        with gr.Row(elem_classes="actions"):
            form.button("weigh", "Weigh the texts", primary=True)
        form.slot("weigh")
