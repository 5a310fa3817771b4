"""The Beam tab's controls. assets/js/page/beam.js drives them."""

import gradio as gr

from playground.runs.kinds.beam.request import BeamRequest
from playground.runs.kinds.search.request import SearchRequest
from playground.ui import controls
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.openers import opener
from playground.ui.own_stages import has_own_stages

METHODS = [("Beam search", "beam"), ("Likeliest texts", "exact")]
SOURCES = [("Real model", "model"), ("Toy model", "table")]
VARIATIONS = [("Plain", "plain"), ("Groups", "groups"), ("Stochastic", "stochastic")]


def build(form: Form, menu: Menu) -> None:
    example = opener("beam")
    with gr.Row(elem_classes="workspace"):
        with gr.Column(elem_classes="input"):
            methods = METHODS + [("Your decoder", "own")] * has_own_stages()
            form.add("method", gr.Radio(methods, value="beam", label="Method", show_label=False, elem_classes="switch"))
            controls.source_switch(form, SOURCES)
            with gr.Column(elem_classes="when when-model"):
                form.field(BeamRequest, "prompt", value=example["prompt"], lines=2, max_lines=6)
                form.slot("translate")
            controls.toy_table(form)
            with gr.Column(elem_classes="when when-own"):
                form.slot("own")
            with gr.Row(elem_classes="actions"):
                form.button("run", "Search", primary=True)
                form.button("stop", "Stop")
        with gr.Column(elem_classes="dials"):
            for name in ("beam_width", "max_new_tokens"):
                form.field(BeamRequest, name, value=example[name])
            form.field(BeamRequest, "length_penalty", value=example["length_penalty"], elem_classes="when when-beam")
            form.field(SearchRequest, "temperature", elem_classes="when when-texts")
        with gr.Column(elem_classes="output"):
            form.slot("main")
        with gr.Column(elem_classes="knobs"):
            _whole_texts(form)
            controls.constraint(form)
            with gr.Column(elem_classes="when when-beam"), form.fold("variation", "Groups and chance"):
                _variation(form)
            with form.fold("rules", "More rules"):
                for name in ("no_repeat_ngram_size", "repetition_penalty"):
                    form.field(BeamRequest, name)
                for name in ("early_stopping", "scoring"):
                    form.field(BeamRequest, name, elem_classes="when when-beam")
                controls.stop_strings(form)
            with form.fold("setup", "Model and chat mode"):
                form.model(menu.causal)
                controls.chat_switch(form)
                controls.healing_switch(form)
    title = "Does a wider beam pay? Compare widths 1, 2, 4 and 8"
    with gr.Column(elem_classes="when when-beam"), form.fold("widths", title):
        with gr.Row(elem_classes="actions"):
            form.button("widths", "Compare the widths", primary=True)
        form.slot("widths")


def _whole_texts(form: Form) -> None:
    with gr.Column(elem_classes="when when-exact"), form.fold("temperatures", "Two temperatures"):
        info = "The sampler applies a temperature to each token. See what it would do to whole texts instead."
        form.add("two_temperatures", gr.Checkbox(label="Compare the two", info=info))
        form.field(SearchRequest, "text_temperature", value=0.5, elem_classes="when when-tempered")
    with gr.Column(elem_classes="when when-texts"), form.fold("cuts", "More knobs, and the budget"):
        for name in ("top_k", "top_p", "min_p", "n", "budget"):
            form.field(SearchRequest, name)


def _variation(form: Form) -> None:
    info = "Plain beams often differ by a word. Groups push them apart, and a stochastic search draws them by chance."
    form.add("variation", gr.Radio(VARIATIONS, value="plain", label="Kind of search", info=info, elem_classes="switch"))
    with gr.Column(elem_classes="when when-groups"):
        form.field(BeamRequest, "beam_groups", value=2)
        form.field(BeamRequest, "diversity_penalty", value=2)
    with gr.Column(elem_classes="when when-stochastic"):
        controls.seed(form)
