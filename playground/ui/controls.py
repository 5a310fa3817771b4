"""Groups of controls that more than one tab has."""

from typing import Any

import gradio as gr

from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests import Knobs
from playground.runs.requests.knobs import PRESETS
from playground.ui.form import Form
from playground.ui.stage_cards import MAIN_KNOBS, PENALTIES

NUMERIC_KNOBS = [
    (str(Knobs.model_fields[name].title), name)
    for name in dict.fromkeys([*MAIN_KNOBS, *PENALTIES, *Knobs.model_fields])
    if Knobs.model_fields[name].json_schema_extra
]
PRESET_CHOICES = [("raw (every knob off)" if name == "raw" else name, name) for name in PRESETS]
CONSTRAINTS = {
    "json_schema": ("a JSON Schema", "The text must be JSON of this shape, with its keys in this order."),
    "regex": ("a regular expression", "A pattern for the whole text. Spaces count."),
    "choices": ("one of a list of choices", "One a line. Spaces count, so after a prompt's word begin each with one."),
    "grammar": ("a grammar", "Rules in Lark's notation, beginning with the one named start."),
}


def source_switch(form: Form, sources: list[tuple[str, str]], label: str = "Source") -> None:
    """It starts on the first of `sources`."""
    form.add("source", gr.Radio(sources, value=sources[0][1], label=label, show_label=False, elem_classes="switch"))


def main_knobs(form: Form, preset: str, **moved: float) -> None:
    choices = [*PRESET_CHOICES, ("your own", "custom")]
    form.field(Knobs, "preset", value="custom" if moved else preset, choices=choices, info="A ready-made set of knobs.")
    for name in MAIN_KNOBS:
        form.field(Knobs, name, value=(PRESETS[preset] | moved)[name])


def further_knobs(form: Form) -> None:
    form.slot("stages")
    with form.fold("penalties", "Penalties for repeats"):
        for name in PENALTIES:
            form.field(Knobs, name)
    with form.fold("order", "Order of the stages"):
        form.slot("order")


def constraint(form: Form) -> None:
    with form.fold("constraint", "Output must match"):
        kinds = [("anything", "none"), *((label, name) for name, (label, _) in CONSTRAINTS.items())]
        menu = gr.Dropdown(kinds, value="none", label="Output must match", show_label=False, filterable=False)
        form.add("constraint", menu)
        for name, (_, info) in CONSTRAINTS.items():
            with gr.Column(elem_classes=f"when when-{name}"):
                form.field(SampleRequest, name, info=info, lines=3, max_lines=14, elem_classes="code")
        form.slot("constraint")


def healing_switch(form: Form) -> None:
    info = "Takes back the prompt's last token, so that the model can finish a word, or a space, its own way."
    form.field(SampleRequest, "heal_tokens", info=info)


def limits(form: Form, max_new_tokens: int) -> None:
    form.field(SampleRequest, "max_new_tokens", value=max_new_tokens, slider=False)
    stop_strings(form)


def stop_strings(form: Form, value: str = "") -> None:
    info = "The text ends just before any of these. One a line; \\n is a newline."
    form.field(SampleRequest, "stop", value=value, lines=2, info=info)


def system_prompt(form: Form) -> None:
    info = "Standing instructions that the model reads before the conversation."
    form.add("system", gr.Textbox("", label="System prompt", info=info, lines=2))


def seed(form: Form) -> None:
    form.field(SampleRequest, "seed", max_lines=1)
    form.add("seed_locked", gr.Checkbox(False, label="Lock the seed", info="Unlocked, each run rolls a new one."))


def chat_switch(form: Form) -> None:
    info = "The model then answers the prompt, and does not continue it."
    form.add("as_chat", gr.Checkbox(label="Send the prompt as a chat message", info=info))


TOY_TABLE = """\
<start>: The 1
The: nice 0.5, dog 0.4, car 0.1
nice: woman 0.4, house 0.3, day 0.3
dog: barks 0.9, runs 0.05, and 0.05
car: drives 0.5, is 0.3, turns 0.2
and: The 1"""


def toy_table(form: Form, **prompt_box: Any) -> None:
    with gr.Column(elem_classes="when when-table"):
        info = "Each line gives some words, then what may follow them. After a word with no line, the text ends."
        form.field(SampleRequest, "table", value=TOY_TABLE, lines=6, info=info, elem_classes="code")
        box = {"value": "The", "info": "Words from the table.", "max_lines": 1} | prompt_box
        form.field(SampleRequest, "prompt", "table_prompt", **box)
