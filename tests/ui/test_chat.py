import pytest
from playwright.sync_api import expect

from playground.files.links import make_link
from scripts.local_server import local_server
from tests.ui.visitor import AWKWARD


@pytest.fixture
def chat(revisit):
    return revisit("chat")


def say(chat, message):
    return chat.set(message=message).run("Send")


def reply(chat):
    return chat.find(".turn.assistant").last.locator(".written")


def test_a_conversation_streams_remembers_and_explains_its_tokens(chat):
    chat.unfold("setup", "knobs").set(system="Answer briefly.", max_new_tokens=20).choose("preset", "greedy")
    say(chat, "What is the capital of France?")
    expect(reply(chat)).to_contain_text("Paris")
    expect(chat.control("message")).to_have_value("")
    first = reply(chat).text_content()
    say(chat, AWKWARD)
    expect(chat.find(".turn.user .text")).to_have_text(["What is the capital of France?", AWKWARD])
    expect(chat.find(".pg b")).to_have_count(0)

    trace = chat.trace()
    said = [message["content"] for message in trace["request"]["messages"]]
    assert said == ["Answer briefly.", "What is the capital of France?", first, AWKWARD]
    choices = [step["choice"] for step in trace["steps"]]
    bars, line = chat.plotted("The probability of each token")
    assert (bars["y"], line["y"]) == ([it["token"]["p"] for it in choices], [it["entropy"] for it in choices])
    reply(chat).locator(".token").nth(1).click()
    expect(chat.find(".inspector h3").first).to_contain_text("Token 2")
    assert chat.find(".bars .name .chip").all_text_contents() == [it["text"] for it in choices[1]["leaders"]]
    chat.find("summary").filter(has_text="The exact prompt").click()
    expect(chat.find(".conversation > .fold .text")).to_contain_text("<|im_start|>system\nAnswer briefly.<|im_end|>")


def test_stop_keeps_the_reply_so_far_and_retry_rolls_again(chat):
    chat.unfold("setup", "knobs").add("logit bias").set(
        max_new_tokens=2000, logit_bias="2: -100", message="Tell me a story."
    )
    chat.press("Send")
    expect(chat.find(".turn.user .text")).to_have_text("Tell me a story.", timeout=120_000)
    expect(reply(chat).locator(".token").nth(3)).to_be_visible()
    expect(chat.set(message="Hurry.").press("Send").find(".error")).to_contain_text("still writing")
    chat.press("Stop").settle()
    expect(chat.find(".error")).to_have_count(0)
    expect(reply(chat)).to_contain_text("stopped")
    stopped = chat.trace()
    assert not stopped["complete"]
    assert 3 < len(stopped["steps"]) < 2000

    again = chat.set(max_new_tokens=4).run("Retry").trace()
    assert again["request"]["messages"] == stopped["request"]["messages"]
    assert again["request"]["seed"] != stopped["request"]["seed"]
    expect(chat.find(".turn")).to_have_count(2)


def test_editing_and_forcing_branch_the_conversation(chat):
    chat.unfold("setup").set(max_new_tokens=6)
    say(chat, "Name a colour.")
    chat.press("Edit this turn (You)").find(".editor textarea").fill("Name a fruit.")
    chat.run("Save and send")
    expect(chat.find(".turn.user .text")).to_have_text(["Name a fruit."])
    reply(chat).locator(".token").first.click()
    chat.ask("Why not…", "Zebra")
    chat.run("Force “Zebra”")
    expect(reply(chat)).to_contain_text("Zebra")

    chat.press("Edit this turn (Model)").find(".editor textarea").fill("A plum.")
    expect(chat.press("Save").find(".inspector")).to_be_hidden()
    say(chat, "Another?")
    assert chat.trace()["request"]["messages"][1] == {"role": "assistant", "content": "A plum."}
    chat.find(".branch .open").last.click()
    expect(chat.find(".turn.user .text")).to_have_text(["Name a colour."])

    request = {"kind": "sample", "messages": [{"role": "user", "content": "Hi"}], "max_new_tokens": 1}
    link = make_link({"tab": "chat", "request": request})
    chat.run(lambda: chat.page.evaluate("link => { location.hash = link }", link))
    chat.find(".branch .open").first.click()
    expect(chat.find(".turn.user .text")).to_have_text(["Name a colour."])


def test_several_replies_are_ranked_and_equal_ones_counted(chat):
    chat.unfold("setup").set(n=6, max_new_tokens=2, seed=1)
    outputs = say(chat, "Name an animal.").trace()["outputs"]
    texts = [output["text"] for output in sorted(outputs, key=lambda output: -sum(output["logprobs"]))]
    assert 1 < len(set(texts)) < 6
    items = chat.find(".sequences > li")
    expect(items).to_have_count(len(set(texts)))
    for index, text in enumerate(dict.fromkeys(texts)):
        expect(items.nth(index)).to_contain_text(text)
        expect(items.nth(index)).to_contain_text(f"written {texts.count(text)} time")
    expect(items.first).to_be_in_viewport()
    chat.press("Use this one")
    assert say(chat, "Again.").trace()["request"]["messages"][1]["content"] == list(dict.fromkeys(texts))[1]


def test_a_refused_message_stays_in_its_box(chat):
    chat.unfold("setup").set(max_new_tokens=0)
    say(chat, "Do not lose me")
    expect(chat.find(".error")).to_contain_text("Length limit must be at least 1")
    expect(chat.control("message")).to_have_value("Do not lose me")


def test_on_a_phone_a_tapped_token_is_explained_on_screen(visit):
    chat = visit("chat", width=390)
    chat.find(".written .token").nth(1).click()
    expect(chat.find(".inspector .bars .row").first).to_be_in_viewport()


def test_reasoning_is_folded_away_and_a_model_that_will_not_load_gets_one_line(newcomer, tmp_path):
    """Real SmolLM2, with two of its own phrases declared to be the markers."""
    common = 'kind = "causal"\nchat = true\n'
    thinker = 'source = "HuggingFaceTB/SmolLM2-135M-Instruct"\nreasoning = ["The capital", "ance is"]\n'
    (tmp_path / "thinker.toml").write_text(common + thinker)
    (tmp_path / "absent.toml").write_text(common + 'source = "nobody/not-downloaded"\n')
    with local_server({"PLAYGROUND_MODELS_DIR": str(tmp_path), "HF_HUB_OFFLINE": "1"}) as url:
        chat = (
            newcomer().open(url, "chat").unfold("setup", "knobs").choose("preset", "greedy").choose("model", "absent")
        )
        say(chat, "What is the capital of France?")
        expect(chat.find(".error")).to_contain_text("absent")
        chat.choose("model", "thinker").run("Send")
        expect(reply(chat)).to_have_text("Paris.")
        expect(chat.find(".reasoning .text")).to_be_hidden()
        chat.find(".reasoning summary").last.click()
        expect(chat.find(".reasoning .text")).to_have_text(" of Fr")
        assert say(chat, "And Spain?").trace()["request"]["messages"][1]["content"] == "Paris."


def test_a_reply_says_when_the_knobs_have_moved_since_it_was_written(chat):
    outdated = chat.panel().locator(".outdated")
    chat.unfold("setup", "knobs").set(max_new_tokens=2)
    expect(outdated).to_be_hidden()
    chat.choose("preset", "greedy")
    expect(outdated).to_be_visible()
    chat.run("Retry")
    expect(outdated).to_be_hidden()


def test_forcing_a_token_of_the_example_keeps_the_old_ending_and_looks_at_the_forced_token(chat):
    ending = reply(chat).locator(".token").all_text_contents()
    reply(chat).locator(".token").nth(2).click()
    chat.unfold("setup").set(max_new_tokens=8).run(chat.find(".bars .row:not(.chosen) button.take").first.click)
    expect(chat.find(".inspector h3").first).to_contain_text("Token 3")
    chat.find(".branch .open").click()
    expect(reply(chat).locator(".token")).to_have_text(ending)


def test_forcing_the_last_token_of_a_reply_that_was_cut_off_continues_it(chat):
    chat.unfold("setup", "knobs").add("logit bias").set(max_new_tokens=3, logit_bias="2: -100")
    say(chat, "Tell me a story.")
    reply(chat).locator(".token").last.click()
    chat.run(chat.find(".bars .row:not(.chosen) button.take").first.click)
    expect(reply(chat).locator(".token")).to_have_count(6)


def test_the_trace_that_is_saved_is_that_of_the_reply_being_inspected(chat):
    chat.unfold("setup").set(max_new_tokens=2)
    say(say(chat, "One"), "Two").find(".written .token").first.click()
    assert [message["content"] for message in chat.trace()["request"]["messages"]] == ["One"]


def test_a_link_goes_on_from_the_reply_that_the_sender_chose(chat, newcomer):
    chat.unfold("setup").set(n=6, max_new_tokens=2, seed=1)
    chosen = (
        say(chat, "Name an animal.")
        .press("Use this one")
        .find("li:has(.badge:not(.ending, .warm)) .written")
        .text_content()
    )
    assert chosen != chat.find("li .written").first.text_content()
    receiver = newcomer().open(chat.link())
    expect(receiver.find(".notice")).to_contain_text("the same result", timeout=120_000)
    expect(receiver.find("li:has(.badge:not(.ending, .warm)) .written")).to_have_text(chosen)
