"""The Chat tab's controls. assets/js/page/chat.js drives them."""

import gradio as gr

from playground.runs.kinds.sample.request import SampleRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu


def build(form: Form, menu: Menu) -> None:
    with gr.Row(elem_classes="workspace chat"):
        with gr.Column(elem_classes="input"):
            form.slot("main")
            box = gr.Textbox(
                "", label="Your message", show_label=False, placeholder="Type a message, then press Enter", max_lines=6
            )
            form.on("send", form.add("message", box).submit)
            with gr.Row(elem_classes="actions"):
                form.button("send", "Send", primary=True)
                form.button("stop", "Stop")
                form.button("retry", "Retry")
                form.button("clear", "New chat")
            with gr.Column(elem_classes="when when-thinking"):
                info = "The model reasons before it answers. That takes longer, and counts towards the length limit."
                form.field(SampleRequest, "thinking", value=False, info=info)
        with gr.Column(elem_classes="output"):
            form.slot("loop", elem_classes="loop-slot")
            form.slot("inspector")
        with gr.Column(elem_classes="knobs"):
            with form.fold("setup", "System prompt, model and replies"):
                controls.system_prompt(form)
                form.model(menu.chat_tab)
                form.field(SampleRequest, "n")
                controls.limits(form, 512)
                controls.seed(form)
            with form.fold("knobs", "Knobs"):
                controls.main_knobs(form, "chat")
                controls.further_knobs(form)
            controls.constraint(form)
