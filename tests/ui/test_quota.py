"""What the page says of ZeroGPU's quota. The server is an ordinary one, whose page is told that a model is metered."""

from playwright.sync_api import expect


def test_a_metered_model_is_named_while_it_is_chosen_and_one_press_changes_to_a_free_one(newcomer, served):
    def metered(route):
        route.fulfill(json=route.fetch().json() | {"metered": ["smollm2-135m"], "freeModels": ["distilgpt2"]})

    visitor = newcomer()
    visitor.page.route("**/playground/config.json", metered)
    visitor.open(served, "beam")
    note = visitor.find(".quota")
    expect(note).to_contain_text("smollm2-135m runs on the GPU")
    visitor.source("Toy model")
    expect(note).to_have_count(0)
    visitor.source("Real model").press("Use distilgpt2, which needs none")
    expect(note).to_have_count(0)
    expect(visitor.unfold("setup").control("model")).to_have_value("distilgpt2")
