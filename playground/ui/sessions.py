"""Gradio's memory of each visitor, which this page does without: a visitor's state lives in their browser.

Left alone, Gradio describes every component afresh for each new visitor, on the event loop, and keeps that and the
last text streamed for 10,000 of them. A crowd then stalls the page, and memory grows by a megabyte a head.
"""

from copy import copy

import gradio as gr
from gradio.state_holder import SessionState, StateHolder


class _Forgetful(StateHolder):
    def __init__(self, page: gr.Blocks) -> None:
        super().__init__()
        self._blank = SessionState(page)
        self.set_blocks(page)  # last, since the running page starts to use it here

    def __getitem__(self, session_id: str) -> SessionState:
        state = copy(self._blank)
        state.blocks_config, state.config_values, state.state_data = copy(self._blank.blocks_config), {}, {}
        return state


def keep_no_sessions(page: gr.Blocks) -> None:
    """For a launched page that has no `gr.State`, and whose handlers change no component's settings."""
    page.server_app.state_holder = _Forgetful(page)
