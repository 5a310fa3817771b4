"""The Denoise tab's controls. assets/js/page/denoise.js drives them."""

from typing import get_args

import gradio as gr

from playground.runs.kinds.denoise.request import ContinueRequest, InfillRequest, Policy
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.openers import opener

SOURCES = [("One gap", "gap"), ("Several gaps", "gaps"), ("Continue", "continue")]
POLICIES = [(policy.replace("_", " "), policy) for policy in get_args(Policy)]


def build(form: Form, menu: Menu) -> None:
    example = opener("denoise")
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            controls.source_switch(form, SOURCES, "Task")
            with gr.Column(elem_classes="when when-gap"):
                for name in ("prefix", "missing_tokens", "suffix"):
                    form.field(InfillRequest, name, value=example[name])
            with gr.Column(elem_classes="when when-gaps"):
                info = "Write [gap 2] wherever two tokens are missing."
                text = "The [gap 2] sat on the [gap 1] and watched the [gap 2] outside."
                form.field(InfillRequest, "text", value=text, lines=3, info=info)
            with gr.Column(elem_classes="when when-continue"):
                form.field(ContinueRequest, "prompt", value="The history of Rome begins with", lines=2)
                form.field(ContinueRequest, "max_new_tokens", value=16)
                form.field(ContinueRequest, "block_size", value=8)
            with gr.Row(elem_classes="actions"):
                form.button("run", "Denoise", primary=True)
                form.button("stop", "Stop")
            form.slot("caveat")
        with gr.Column(elem_classes="dials"):
            form.field(InfillRequest, "policy")
            form.field(InfillRequest, "steps", value=example["steps"])
            with gr.Column(elem_classes="when when-adaptive"):
                form.field(InfillRequest, "threshold")
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            with form.fold("draw", "How candidates are drawn"):
                form.field(InfillRequest, "temperature", value=example["temperature"])
                form.field(InfillRequest, "top_k")
                with gr.Column(elem_classes="when when-gap when-gaps"):
                    form.field(InfillRequest, "allow_eos")
                with gr.Column(elem_classes="when when-continue"):
                    form.field(ContinueRequest, "allow_eos", "continue_allow_eos")
                    form.field(ContinueRequest, "window")
            with form.fold("setup", "Model and seed"):
                form.model(menu.masked)
                controls.seed(form)
    with form.fold("policies", "Compare the policies, on one seed"):
        policies = gr.CheckboxGroup(
            POLICIES, value=[name for _, name in POLICIES], label="Policies", info="Each fills the text above."
        )
        form.add("policies", policies)
        with gr.Row(elem_classes="actions"):
            form.button("policies", "Compare the policies", primary=True)
        form.slot("policies")
    with form.fold("quality", "Do more steps write better text?"):
        with gr.Row(elem_classes="actions"):
            form.button("quality", "Plot steps against quality", primary=True)
        form.slot("quality")
