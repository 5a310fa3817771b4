"""A tab's controls, made from the request types, and their ties to the tab's script in assets/js/page."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar, get_args, get_origin

import gradio as gr
from gradio.components import Component
from pydantic import BaseModel

from playground.ui.menu import Models
from playground.ui.page_files import PREFIX

C = TypeVar("C", bound=Component)


def script(function: str, *arguments: str) -> str:
    """A JavaScript expression that calls an export of assets/js/page/main.js."""
    module = f"import(new URL('.{PREFIX}/js/page/main.js', document.baseURI).href)"
    return f"{module}.then((page) => page.{function}({', '.join(arguments)}))"


def slot(name: str, **options: Any) -> gr.HTML:
    """A place that the scripts draw in. The template stays empty, since Gradio evaluates templates as code."""
    on_load = script("attach", json.dumps(name), "element")
    return gr.HTML(html_template="", js_on_load=on_load, apply_default_css=False, **options)


class Form:
    def __init__(self, tab: str) -> None:
        self.tab = tab
        self._inputs: dict[str, Component] = {}
        self._labels: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        self._folds: dict[str, gr.Accordion] = {}
        self._folded: dict[str, list[str]] = {}  # the keys of each fold's controls
        self._actions: list[tuple[str, Any]] = []

    def add(self, key: str, component: C) -> C:
        component.elem_id = f"{self.tab}-{key}"
        component.interactive = True
        self._inputs[key] = component
        return component

    def field(self, owner: type[BaseModel], name: str, key: str | None = None, **options: Any) -> Component:
        """The control for a request's field, with the field's own label, help, default and range."""
        info = owner.model_fields[name]
        default = None if info.is_required() else info.default
        options = {"label": info.title, "info": info.description, "value": default} | options
        self._labels.setdefault(name, options["label"])
        self._titles |= {other: field.title for other, field in owner.model_fields.items() if field.title}
        extra: Any = info.json_schema_extra or {}
        component: Component
        if get_origin(info.annotation) is Literal:
            choices = [(choice.replace("_", " "), choice) for choice in get_args(info.annotation)]
            component = gr.Dropdown(options.pop("choices", choices), filterable=False, **options)
        elif isinstance(options["value"], bool):
            component = gr.Checkbox(**options)
        elif "slider" in extra and options.pop("slider", True):
            low, high, step = extra["slider"]
            component = gr.Slider(low, high, step=step, buttons=[], **options)
        elif isinstance(default, int | float) and name != "seed":
            component = gr.Number(**options)
        else:
            component = gr.Textbox(str(options.pop("value") or ""), **options)
        return self.add(key or name, component)

    def label(self, **labels: str) -> None:
        """What messages call the fields that the script fills in from controls of other names."""
        self._labels |= labels

    def model(self, models: Models, key: str = "model", **options: Any) -> None:
        options = {"label": "Model", "info": models.help} | options
        self.add(key, gr.Dropdown(models.choices, value=models.first, filterable=False, **options))

    def button(self, action: str, label: str, *, primary: bool = False, **options: Any) -> None:
        variant: Any = "primary" if primary else "secondary"
        name = f"{self.tab}-{action}-button"
        button = gr.Button(label, variant=variant, size="md", min_width=56, elem_id=name, **options)
        if action != "stop":  # the script hears Stop itself, since Gradio's events can lag behind a stream
            self.on(action, button.click)

    def on(self, action: str, event: Any) -> None:
        self._actions.append((action, event))

    def slot(self, name: str, **options: Any) -> None:
        slot(f"{self.tab}.{name}", **options)

    @contextmanager
    def fold(self, key: str, label: str) -> Iterator[None]:
        before = len(self._inputs)
        with gr.Accordion(label, open=False, elem_id=f"{self.tab}-{key}-fold") as self._folds[key]:
            yield
        self._folded[key] = list(self._inputs)[before:]

    def description(self) -> dict[str, object]:
        menus = {key: control for key, control in self._inputs.items() if isinstance(control, gr.Dropdown)}
        return {
            "values": {key: control.value for key, control in self._inputs.items()},
            "choices": {key: [value for _, value in menu.choices] for key, menu in menus.items()},
            "labels": self._titles | self._labels,
            "folds": {fold: self._labels_of(self._folded[fold]) for fold in self._folds},
        }

    def _labels_of(self, keys: list[str]) -> dict[str, object]:
        return {key: self._inputs[key].label for key in keys if self._inputs[key].show_label is not False}

    def wire(self, bridge: gr.HTML) -> None:
        """These handlers run in the browser alone: the server hears nothing until there is a request to run."""
        inputs, tab = list(self._inputs.values()), json.dumps(self.tab)
        options: dict[str, Any] = {"fn": None, "trigger_mode": "multiple", "show_progress": "hidden"}

        def telling(action: str | None, *keys: str) -> str:
            return f"(...values) => void {script('tell', tab, 'values', json.dumps(action), *map(json.dumps, keys))}"

        # At each event, Gradio copies the state of every control that is listed. So a dragged slider lists only itself.
        others = []
        for key, control in self._inputs.items():
            if isinstance(control, gr.Slider):
                control.change(inputs=control, js=telling(None, key), **options)
            else:
                others.append(control.change)  # type: ignore[attr-defined]
        if others:
            gr.on(others, inputs=inputs, js=telling(None), **options)
        for action, event in self._actions:
            event(inputs=inputs, js=telling(action), **options)
        for key, fold in self._folds.items():
            for event, is_open in ((fold.expand, "true"), (fold.collapse, "false")):
                event(js=f"() => void {script('folded', tab, json.dumps(key), is_open)}", **options)
        write = getattr(bridge, f"write_{self.tab}")
        written = write(outputs=[*inputs, *self._folds.values()], js=f"() => {script('writes', tab)}", **options)
        written.then(inputs=inputs, js=telling(None), **options)  # a folded control reports no change of its own
