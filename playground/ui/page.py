"""The whole page: its tabs, the line that carries their runs, and the "/run" endpoint."""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import gradio as gr

from playground.errors import PlaygroundError
from playground.runs.requests.parsing import read_json
from playground.ui.errands import Errands
from playground.ui.form import Form, script, slot
from playground.ui.gradio_private import event_data, pass_text_through
from playground.ui.menu import Menu
from playground.ui.runs import RunQueue
from playground.ui.static import PREFIX
from playground.ui.tabs import beam, chat, denoise, evaluate, sampler, speculate, start

TABS = {"start": start, "chat": chat, "sampler": sampler, "beam": beam, "denoise": denoise, "speculate": speculate}

# Linked, since Gradio rewrites the selectors of styles that it is given, and a replay must look the same.
STYLES = ("views", "page", "stages", "start")
HEAD = "".join(f'<link rel="stylesheet" href=".{PREFIX}/css/{name}.css">' for name in STYLES)
THEME = gr.themes.Default(
    primary_hue="blue",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(
    button_primary_background_fill="#1d4ed8",
    button_primary_background_fill_dark="#2563eb",
    button_primary_background_fill_hover="#1e40af",
    checkbox_border_color="#64748b",
    checkbox_border_color_dark="#94a3b8",
    body_text_color_subdued="#475569",
    body_text_color_subdued_dark="#a8b5c7",
)


def build_page(menu: Menu, queue: RunQueue) -> gr.Blocks:
    forms = {name: Form(name) for name in (*TABS, *evaluate.TOOLS)}
    with gr.Blocks(title="Decoding Playground", fill_width=True, analytics_enabled=False) as page:
        _line(queue)  # first, so that an open page still finds it after a restart with other controls
        slot("header")
        slot("lesson", elem_id="lesson")
        with gr.Tabs(elem_id="tabs") as tabs:
            for name, module in TABS.items():
                with _tab(name):
                    if name != "start":
                        forms[name].slot("intro")
                    module.build(forms[name], menu)
            with _tab("evaluate"):
                evaluate.build(forms, menu)
        bridge = _bridge(forms)
        for form in forms.values():
            form.wire(bridge)
        bridge.show_tab(None, outputs=tabs, js=f"() => {script('tabToShow')}", trigger_mode="multiple")
        _endpoint(queue)
    # `RunQueue` sets the limits. On ZeroGPU, Gradio's own queue would hold one event unless it is given a size.
    page.queue(max_size=sys.maxsize)
    return page


def _tab(name: str) -> gr.Tab:
    tab = gr.Tab(name.title(), id=name, elem_id=f"{name}-tab")
    tab.select(None, js=f"() => void {script('selected', json.dumps(name))}", trigger_mode="multiple")
    return tab


def _hidden(on_load: str, events: list[str], **options: Any) -> gr.HTML:
    # Gradio accepts a custom event only if its name appears, quoted, in the script.
    on_load = f"{on_load} // {json.dumps(events)}"
    return gr.HTML(html_template="", js_on_load=on_load, elem_classes="unseen", **options)


def _bridge(forms: dict[str, Form]) -> gr.HTML:
    """The scripts' way to write into the controls."""
    described = json.dumps({name: form.description() for name, form in forms.items()})
    return _hidden(script("start", "trigger", described), ["show_tab", *(f"write_{name}" for name in forms)])


def _line(queue: RunQueue) -> None:
    """The scripts' way to the server. A request goes up as an event, and its trace comes down as the value."""
    errands = Errands()

    async def errand(order: Any) -> str:
        return await errands.answer(order)

    async def stop_run(name: Any) -> None:
        queue.stop(str(name))

    async def has_run(name: Any) -> bool:
        return queue.has(str(name))

    async def confirm_read(receipt: Any) -> None:
        match receipt:
            case {"run": str(name), "lines": int(read)}:
                queue.confirm(name, read)

    async def stream(event: gr.EventData) -> AsyncIterator[str]:
        order = event_data(event)
        name, recall = str(order.get("run"))[:64], bool(order.get("recall"))
        until = order["until"] if isinstance(order.get("until"), int) else None
        lines = queue.lines(name, order.get("request"), recall=recall, until=until, salt=order.get("cache_salt"))
        async with aclosing(lines) as texts:
            async for text in texts:
                yield text

    line = _hidden(script("reach", "server"), ["submit"], server_functions=[errand, stop_run, has_run, confirm_read])
    pass_text_through(line)
    line.submit(stream, outputs=line, api_name="line_0", api_visibility="undocumented", concurrency_limit=None)


def _endpoint(queue: RunQueue) -> None:
    async def run(request: Any) -> dict:  # type: ignore[type-arg]
        """Run a request, given as a JSON object. Returns its trace, or {"error": "..."} if it is refused."""
        try:
            return await queue.result(read_json(request) if isinstance(request, str) else request)
        except PlaygroundError as error:
            return {"error": str(error)}

    gr.api(run, api_name="run", concurrency_limit=None)
