"""The Evaluate tab's controls: a form for each tool. The scripts in assets/js/page/evaluate drive them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

import gradio as gr

from playground.paths import ASSETS
from playground.runs.kinds.accuracy.request import AccuracyRequest
from playground.runs.kinds.choose.request import ChooseRequest
from playground.runs.kinds.detect.request import DetectRequest
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.kinds.score.request import ScoreRequest
from playground.runs.kinds.text.request import TextRequest
from playground.runs.requests.fields import Precision
from playground.runs.service import zerogpu
from playground.ui import controls
from playground.ui.form import Form, slot
from playground.ui.menu import Menu, Models
from playground.ui.openers import opener

SOURCES = [("Real model", "model"), ("Toy model", "table")]
POOLS = [("Draw samples", "drawn"), ("Paste texts", "pasted")]
COMPARED = [("Decoders", "decoders"), ("Two models", "models")]
RULES = [("likeliest", "likelihood"), ("likeliest per token", "per_token"), ("vote", "vote"), ("MBR", "mbr")]
ANSWERS = [
    ("the whole text", "whole"),
    *((f"the {it}", it.replace(" ", "_")) for it in ("first line", "first word", "last number")),
]
DECODERS = [("my knobs", "mine"), *controls.PRESET_CHOICES, ("beam, width 4", "beam")]
CHECKS = [
    ("it contains the answer", "contains"),
    ("it is exactly the answer", "exact"),
    ("its last number is the answer", "last_number"),
    ("it is valid JSON", "json"),
]
PASTED = "Ottawa.\nToronto, of course.\nOttawa, in Ontario.\nthe city of Ottawa, in Ontario."


def build(forms: Mapping[str, Form], menu: Menu) -> None:
    slot("tools")
    for name, tool in TOOLS.items():
        with gr.Column(elem_id=f"{name}-tab", elem_classes="when tool"):
            forms[name].slot("intro")
            with gr.Row(elem_classes="workspace"):
                tool(forms[name], menu)


@contextmanager
def _input(form: Form, run: str, take: str, panels: Sequence[str] = ("main",)) -> Iterator[None]:
    """A tool's first controls, its buttons under them, and its result beside them."""
    with gr.Column(elem_classes="input"):
        yield
        with gr.Row(elem_classes="actions"):
            form.button("run", run, primary=True)
            form.button("stop", "Stop")
        form.button("take", take)
    with gr.Column(elem_classes="output"):
        for panel in panels:
            form.slot(panel)


def _knobs(form: Form, title: str, preset: str, **values: float) -> None:
    with form.fold("knobs", title):
        controls.main_knobs(form, preset, **values)
        controls.further_knobs(form)


def _source(form: Form, menu: Menu) -> None:
    controls.source_switch(form, SOURCES)
    with gr.Column(elem_classes="when when-model"):
        form.model(menu.causal)
        controls.chat_switch(form)


def _prompt(form: Form, prompt: str, **words: str) -> None:
    with gr.Column(elem_classes="when when-model"):
        form.field(SampleRequest, "prompt", value=prompt, lines=2, max_lines=6, **words)


def _choose(form: Form, menu: Menu) -> None:
    example = opener("choose")
    with _input(form, "Choose", "Copy the Sampler's prompt and knobs", ("main", "text")):
        form.add("pool", gr.Radio(POOLS, value="drawn", label="Pool", show_label=False, elem_classes="switch"))
        _prompt(form, example["prompt"])
        controls.toy_table(form)
        with gr.Column(elem_classes="when when-drawn"):
            form.field(ChooseRequest, "n", slider=False)
            controls.stop_strings(form, "\n".join(stop.replace("\n", "\\n") for stop in example["stop"]))
        with gr.Column(elem_classes="when when-pasted"):
            info = "One a line; \\n is a newline. Each follows the prompt, which may be empty."
            form.field(ChooseRequest, "texts", value=PASTED, lines=5, max_lines=12, info=info)
        form.field(ChooseRequest, "answer", value=example["answer"], choices=ANSWERS)
    with gr.Column(elem_classes="knobs"):
        with form.fold("rules", "Rules and judge"):
            info = "Pasted texts need no model for a vote or MBR."
            form.add("rules", gr.CheckboxGroup(RULES, value=example["rules"], label="Rules", info=info))
            judges = Models([("the same model", ""), *(it for it in menu.causal.choices if it[1])], "")
            form.model(judges, "judge", label="Judge", info="The model that says how likely each text is.")
        with gr.Column(elem_classes="when when-drawn"):
            _knobs(form, "Knobs", "raw", temperature=example["temperature"])
            controls.constraint(form)
        with form.fold("setup", "Model, length and seed"):
            _source(form, menu)
            with gr.Column(elem_classes="when when-drawn"):
                controls.healing_switch(form)
                form.field(ChooseRequest, "max_new_tokens", value=example["max_new_tokens"], slider=False)
                controls.seed(form)


def _rank(form: Form, menu: Menu) -> None:
    example = opener("rank")
    with _input(form, "Rank the answers", "Ask after Chat's conversation"):
        form.slot("turns")
        form.add("rank_question", gr.Textbox(example["conversations"][0][0]["content"], label="Question", lines=2))
        form.field(ScoreRequest, "candidates", value="\n".join(example["candidates"]), lines=3, info="One a line.")
        form.slot("upload")
    with gr.Column(elem_classes="knobs"):
        with form.fold("knobs", "Temperature"):
            form.field(ScoreRequest, "temperature", "rank_temperature")
            form.field(ScoreRequest, "temperature_on")
        with form.fold("setup", "System prompt and model"):
            controls.system_prompt(form)
            form.model(menu.chat)


def _surprise(form: Form, menu: Menu) -> None:
    example = opener("surprise")
    with gr.Column(elem_classes="input"):
        info = "What comes before your text. It may be empty."
        form.field(TextRequest, "prompt", "text_prompt", value=example["prompt"], lines=2, info=info)
        form.field(TextRequest, "text", value=example["text"], lines=4)
        with gr.Row(elem_classes="actions"):
            form.button("run", "Measure my text", primary=True)
            form.button("stop", "Stop")
        form.button("overlay", "Lay it over the model's own")
        with gr.Row(elem_classes="actions"):
            form.button("takeChat", "Copy Chat's knobs")
            form.button("take", "Copy the Sampler's")
    with gr.Column(elem_classes="output"):
        form.slot("overlay")
        form.slot("main")
    with gr.Column(elem_classes="knobs"):
        _knobs(form, "Knobs", example["preset"])
        with form.fold("setup", "Model and seed"):
            form.model(menu.causal)
            controls.seed(form)


def _compare(form: Form, menu: Menu) -> None:
    example = opener("compare")["runs"]["my knobs"]
    form.label(runs="Decoders", prompts="Prompts", seeds="Seeds")
    with gr.Column(elem_classes="input"):
        form.add(
            "compared", gr.Radio(COMPARED, value="decoders", label="Compare", show_label=False, elem_classes="switch")
        )
        with gr.Column(elem_classes="when when-decoders"):
            _prompt(form, example["prompt"], label="Prompts", info="One a line; \\n is a newline.")
            controls.toy_table(
                form, label="Prompts", info="Words from the table, one prompt a line.", lines=2, max_lines=6
            )
            form.add("decoders", gr.CheckboxGroup(DECODERS, value=["mine", "greedy"], label="Decoders"))
            form.add("seeds", gr.Number(1, label="Seeds", info="Texts for each prompt."))
        with gr.Column(elem_classes="when when-models"):
            _two_models(form, menu.causal)
        with gr.Row(elem_classes="actions"):
            form.button("run", "Compare them", primary=True)
            form.button("stop", "Stop")
        form.button("take", "Copy the Sampler's prompt and knobs", elem_classes="when when-decoders")
        form.button("takeText", "Copy the Sampler's text", elem_classes="when when-models")
    with gr.Column(elem_classes="output"):
        form.slot("main")
    with gr.Column(elem_classes="knobs when when-decoders"):
        with form.fold("vary", "Vary a knob or the model"):
            knobs = [("no knob", "none"), *controls.NUMERIC_KNOBS]
            form.add("vary_knob", gr.Dropdown(knobs, value="none", label="Knob", filterable=False))
            info = "With spaces between. Each adds a decoder."
            form.add("vary_values", gr.Textbox("0.5 1.5", label="Values", info=info, max_lines=1))
            form.add("vary_from", gr.Dropdown(DECODERS[:-1], value="mine", label="Start from", filterable=False))
            models = Models([("the same model", "same"), *menu.causal.choices], "same")
            form.model(models, "vary_model", label="Run it on", info=None)
        _knobs(form, "My knobs", example["preset"])
        controls.constraint(form)
        with form.fold("setup", "Model, length and seed"):
            _source(form, menu)
            controls.healing_switch(form)
            controls.limits(form, example["max_new_tokens"])
            controls.seed(form)


def _two_models(form: Form, models: Models) -> None:
    """It starts on the first two models that the host named. If it named none, on two precisions of the default."""
    form.label(other_model="Model B")
    others = [("the same model", "same"), *(it for it in models.choices if it[1])]
    second = next((name for name in models.named if name != models.first), "same")
    precisions = ["auto"] if zerogpu.active() else list(get_args(Precision))  # A ZeroGPU host loads each model once.
    halved = "bf16" if "bf16" in precisions and not models.named else "auto"
    form.model(models, "model_a", label="Model A", info=None)
    form.model(Models(others, second), "other_model", label="Model B", info=None)
    with gr.Row():
        for key, side, value in (("precision", "A", "auto"), ("other_precision", "B", halved)):
            form.add(
                key, gr.Dropdown(precisions, value=value, label=f"Precision {side}", filterable=False, min_width=100)
            )
    info = "What comes before the text. It may be empty."
    form.add("text_prompt", gr.Textbox("The Eiffel Tower", label="Prompt", info=info, max_lines=6))
    text = "stands on the left bank of the Seine. It was built for a fair, and many people wanted it gone."
    form.field(TextRequest, "text", value=text, label="Text", info="Both models read it.", lines=3, max_lines=8)
    form.add("replying", gr.Checkbox(label="The prompt is a chat message, and the text its reply"))


def _accuracy(form: Form, menu: Menu) -> None:
    example = opener("accuracy")
    form.label(runs="Decoders", n="Samples in a vote")
    with _input(form, "Ask the questions", "Copy the Sampler's model and knobs", ("main", "reply")):
        text = (ASSETS / "examples" / "questions.csv").read_text(encoding="utf-8").strip()
        box = {"value": text, "lines": 4, "max_lines": 4, "autoscroll": False, "elem_classes": "code"}
        form.field(AccuracyRequest, "questions", "questions", info="CSV with this header, or JSON Lines.", **box)
        form.slot("file")
        form.field(AccuracyRequest, "check", value=example["check"], choices=CHECKS, label="Right if", info=None)
        decoders = [("greedy", "greedy"), ("my knobs", "mine"), ("a vote", "vote"), ("beam", "beam")]
        form.add("decoders", gr.CheckboxGroup(decoders, value=["greedy", "mine", "vote"], label="Decoders"))
    with gr.Column(elem_classes="knobs"):
        _knobs(form, "My knobs", "raw", temperature=example["runs"]["my knobs"]["temperature"])
        with form.fold("vote", "The vote, and more decoders"):
            info = "Each is drawn with your knobs, and the commonest answer wins."
            form.add("voters", gr.Number(5, label="Samples in a vote", info=info))
            parts = [("what the check reads", "check"), *ANSWERS]
            form.add("vote_on", gr.Dropdown(parts, value="check", label="Vote on", filterable=False))
            presets = [choice for choice in controls.PRESET_CHOICES if choice[1] != "greedy"]
            form.add("presets", gr.CheckboxGroup(presets, value=[], label="Also try these presets"))
        controls.constraint(form)
        with form.fold("setup", "Model, length and seed"):
            form.model(menu.causal)
            form.field(AccuracyRequest, "as_chat", "chatting")  # a key of its own, which copying leaves alone
            with gr.Column(elem_classes="when when-chat"):
                controls.system_prompt(form)
            controls.limits(form, example["max_new_tokens"])
            controls.seed(form)


def _detect(form: Form, menu: Menu) -> None:
    example, models = opener("detect"), menu.causal
    if any(name == example["model"] for _, name in models.choices):  # another tokenizer would find no watermark in it
        models = replace(models, first=example["model"])
    with gr.Column(elem_classes="input"):
        form.button("take", "Check the Sampler's text", primary=True)
    with gr.Column(elem_classes="output"):
        form.slot("detect_text")
        form.slot("main")
    with gr.Column(elem_classes="knobs"):
        form.model(models, "detect_model", info="The one that wrote the text. Only its tokenizer is used.")
        info = "The same as when the text was written."
        form.field(DetectRequest, "watermark_fraction", "detect_fraction", info=info)
        form.field(DetectRequest, "watermark_key", "detect_key", info="With another key, other tokens are green.")


def _response(form: Form, menu: Menu) -> None:
    with gr.Column(elem_classes="input"):
        info = (
            "Its JSON, or its event stream, from OpenAI, vLLM, llama.cpp or Ollama. "
            'Ask the server for "logprobs": true and "top_logprobs": 5.'
        )
        box = gr.Textbox("", label="Paste a response", info=info, lines=8, max_lines=8, elem_classes="code")
        form.add("response", box)
        form.button("run", "Open it", primary=True)
        form.slot("file")
    with gr.Column(elem_classes="output"):
        form.slot("main")


TOOLS = {
    "choose": _choose,
    "rank": _rank,
    "surprise": _surprise,
    "compare": _compare,
    "accuracy": _accuracy,
    "detect": _detect,
    "response": _response,
}
