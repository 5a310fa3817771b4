"""Work that Gradio does by default, which this page can do without. It shares two cores with the model."""

import sys
from copy import copy

import gradio as gr
from gradio.state_holder import SessionState, StateHolder


class _Forgetful(StateHolder):
    """Keeps nothing for a visitor, whose state lives in their browser.

    Gradio's own describes every component afresh for each new visitor, on the event loop, and keeps that and the last
    text streamed for 10,000 of them. A crowd then stalls the page, and memory grows by a megabyte a head.
    """

    def __init__(self, page: gr.Blocks) -> None:
        super().__init__()
        self._blank = SessionState(page)
        self.set_blocks(page)  # last, since the running page starts to use it here

    def __getitem__(self, session_id: str) -> SessionState:
        state = copy(self._blank)
        state.blocks_config, state.config_values, state.state_data = copy(self._blank.blocks_config), {}, {}
        return state


def trim_upkeep(page: gr.Blocks) -> None:
    """For a launched page that has no `gr.State`, and whose handlers change no component's settings."""
    page.server_app.state_holder = _Forgetful(page)
    queue = page._queue
    queue.sleep_when_free = 0.02  # it looks for new events 1,000 times a second, interrupting the model each time
    queue.progress_update_sleep_when_free = 0.1
    queue.ANAYLTICS_CACHE_FREQUENCY = sys.maxsize  # (sic) it sums up all past events in pandas after each one
