"""The Sampler tab's controls. assets/js/page/sampler.js drives them."""

import gradio as gr

from playground.requests import SampleRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu, Models
from playground.ui.openers import opener

SOURCES = [("Real model", "model"), ("Toy odds", "toy"), ("Toy model", "table")]
DECODERS = [("my knobs", "mine"), *controls.PRESET_CHOICES, ("beam, width 4", "beam")]


def build(form: Form, menu: Menu) -> None:
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            form.add(
                "source", gr.Radio(SOURCES, value="model", label="Source", show_label=False, elem_classes="switch")
            )
            with gr.Column(elem_classes="when when-model"):
                form.field(SampleRequest, "prompt", value=opener("sampler")["prompt"], lines=2, max_lines=6)
            with gr.Column(elem_classes="when when-toy"):
                info = "A word and its probability, one a line."
                odds = "sun 0.5\nrain 0.25\nsnow 0.15\nfog 0.07\nfrogs 0.03"
                form.add("toy", gr.Textbox(odds, label="Toy odds", info=info, lines=5, elem_classes="code"))
            controls.toy_table(form)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Run", primary=True)
                form.button("stop", "Stop")
                form.button("step", "Step")
                form.button("back", "Back")
        with gr.Column(elem_classes="dials"):
            controls.main_knobs(form, "raw")
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            controls.further_knobs(form)
            with form.fold("setup", "Model, length and seed"):
                form.model(menu.causal)
                controls.chat_switch(form)
                controls.limits(form, 50)
                controls.seed(form)
    with form.fold("versus", "Compare two settings or two models, on the same dice"):
        _versus(form, menu)
    with form.fold("table", "Measure several decoders over several prompts"):
        _table(form)


def _versus(form: Form, menu: Menu) -> None:
    same = ("the same as A", "same")
    with gr.Row():
        form.model(
            Models([same, *menu.causal.choices], "same"),
            "versus_model",
            label="B's model",
            info="A is your prompt and knobs, as set above.",
        )
        form.field(
            SampleRequest,
            "preset",
            "versus_preset",
            choices=[same, *controls.PRESET_CHOICES],
            value="same",
            label="B's knobs",
            info="A's, or a preset.",
        )
        knobs = [("nothing", "none"), *controls.NUMERIC_KNOBS]
        form.add(
            "versus_knob",
            gr.Dropdown(knobs, value="temperature", label="Then change", info="One knob of B.", filterable=False),
        )
        form.add("versus_value", gr.Number(0.5, label="To", info="That knob's value in B.", step=0.1))
    with gr.Row(elem_classes="actions"):
        form.button("versus", "Compare A and B", primary=True)
    form.slot("versus")


def _table(form: Form) -> None:
    with gr.Row():
        with gr.Column():
            info = "Each writes from every prompt."
            form.add(
                "table_decoders",
                gr.CheckboxGroup(DECODERS, value=["greedy", "balanced", "raw", "beam"], label="Decoders", info=info),
            )
            prompts = "Once upon a time\nI don't know."
            form.add("table_prompts", gr.Textbox(prompts, label="Prompts", info="One a line.", lines=2))
        with gr.Column(), gr.Row():
            knobs = [("no knob", "none"), *controls.NUMERIC_KNOBS]
            info = "In place of the decoders: your knobs, with this one varied."
            form.add(
                "table_knob", gr.Dropdown(knobs, value="none", label="Or sweep a knob", info=info, filterable=False)
            )
            form.add(
                "table_values",
                gr.Textbox("0.5, 1, 1.5", label="Over the values", info="With commas between.", max_lines=1),
            )
            form.add("table_seeds", gr.Number(2, label="Seeds", info="Texts for each prompt."))
            form.field(SampleRequest, "max_new_tokens", "table_length", value=32, slider=False)
    with gr.Row(elem_classes="actions"):
        form.button("measure", "Measure them", primary=True)
    form.slot("table")
