import gradio as gr
from gradio_client import Client

from playground.ui.upkeep import trim_upkeep


def test_visitors_get_their_own_answers_and_nothing_of_theirs_is_kept():
    def echo(text):
        yield text
        yield text * 2

    with gr.Blocks(analytics_enabled=False) as page:
        box = gr.Textbox()
        box.submit(echo, box, box, api_name="echo")
    _, url, _ = page.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, ssr_mode=False)
    try:
        known = set(vars(page._queue))
        trim_upkeep(page)
        assert set(vars(page._queue)) == known  # or Gradio has renamed a setting
        visitors = [Client(url, verbose=False, analytics_enabled=False) for _ in "ab"]
        assert [visitor.predict(text, api_name="/echo") for visitor, text in zip(visitors, "ab", strict=True)] == [
            "aa",
            "bb",
        ]
        assert not page.server_app.state_holder.session_data
        assert not page.state_holder[visitors[0].session_hash].config_values
    finally:
        page.close()
