"""The whole page: its tabs and their controls. All their handlers run in the browser."""

import json

import gradio as gr

from playground.ui.form import Form, script, slot
from playground.ui.menu import Menu
from playground.ui.page_files import PREFIX
from playground.ui.run_api import describe_run_api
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


def build_page(menu: Menu) -> gr.Blocks:
    forms = {name: Form(name) for name in (*TABS, *evaluate.TOOLS)}
    with gr.Blocks(title="Decoding Playground", fill_width=True, analytics_enabled=False) as page:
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
        describe_run_api()
    return page


def _tab(name: str) -> gr.Tab:
    tab = gr.Tab(name.title(), id=name, elem_id=f"{name}-tab")
    tab.select(None, js=f"() => void {script('selected', json.dumps(name))}", trigger_mode="multiple")
    return tab


def _bridge(forms: dict[str, Form]) -> gr.HTML:
    """The scripts' way to write into the controls."""
    described = json.dumps({name: form.description() for name, form in forms.items()})
    # Gradio accepts a custom event only if its name appears, quoted, in the script.
    events = json.dumps(["show_tab", *(f"write_{name}" for name in forms)])
    on_load = f"{script('start', 'trigger', described)} // {events}"
    return gr.HTML(html_template="", js_on_load=on_load, elem_classes="unseen")
