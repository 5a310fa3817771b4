import json

import pytest
import torch

import playground
from playground import PlaygroundError
from playground.cli import main
from playground.decoding.stages import own
from tests.runs.service.asking import PETS, answer, ask
from tests.tiny_models import reference

TOY = {"probs": [0.5, 0.3, 0.15, 0.05], "labels": list("abcd"), "preset": "raw"}
TOP_A = '''import playground

@playground.stage
def top_a(logits, a: float = 0.2):
    """Drop tokens below a times the square of the best probability."""
    p = logits.softmax(-1)
    return logits.masked_fill(p < a * p.max() ** 2, float("-inf"))
'''


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(own, "_decorated", {})
    monkeypatch.setenv("PLAYGROUND_STAGES", str(tmp_path / "mine.py"))
    (tmp_path / "mine.py").write_text(TOP_A)
    return tmp_path / "mine.py"


def kept(**knobs):
    return answer("distribution", **TOY, stages={"top_a": knobs}).kept


def test_it_filters_explains_itself_and_takes_its_knob():
    trace = ask("distribution", **TOY, stages={"top_a": {"a": 0.8}}, why_not=["c"])
    assert trace.outputs[0].probs == pytest.approx([0.625, 0.375, 0, 0])
    assert trace.steps[0].choice.funnel[0].reason == "with a = 0.8, it kept 2 of 4 tokens, holding 80%"
    assert trace.outputs[0].why_not[0].first.removed_by == "top_a"
    assert [kept(a=0), kept(a=0.4), kept(a=2)] == [4, 3, 1]


def test_it_runs_after_the_built_in_filters_unless_the_order_names_it():
    fields = TOY | {"stages": {"top_a": {}}, "top_k": 2}
    for order, names in (({}, ["top_k", "top_a"]), ({"order": ["top_a", "top_k"]}, ["top_a", "top_k"])):
        assert [row.stage for row in ask("distribution", **fields, **order).steps[0].choice.funnel] == names


@pytest.fixture
def banning():
    @playground.stage
    def ban(logits):
        return logits.index_fill(0, logits.argmax(), -torch.inf)

    return {"preset": "greedy", "stages": {"ban": {}}}


@pytest.mark.parametrize(
    ("fields", "written"),
    [
        ({}, "b"),
        ({"preset": "balanced", "temperature": 1e-7, "top_k": 1}, "b"),
        ({"order": ["temperature", "penalties"]}, "b"),
        ({"order": ["top_k", "ban"]}, "b"),
        ({"order": ["ban", "temperature"]}, "b"),
        ({"order": ["temperature", "ban"]}, "a"),
    ],
)
def test_under_greedy_it_runs_before_the_pick_unless_the_order_names_it_after(banning, fields, written):
    assert answer("distribution", **TOY | banning | fields).probs == [float(label == written) for label in "abcd"]


def test_under_greedy_it_acts_as_a_processor_does_in_transformers(banning, host):
    def second_best(_, scores):
        return scores.scatter(-1, scores.argmax(-1, keepdim=True), -torch.inf)

    model = reference(host.offer("tiny", "llama"))
    fields = {"model": "tiny", "prompt": "the", "max_new_tokens": 5} | banning
    trace = ask("sample", **fields)
    ids = torch.tensor([[token.id for token in trace.prompt]])
    expected = model.generate(ids, do_sample=False, max_new_tokens=5, logits_processor=[second_best])[0, ids.shape[1] :]
    assert trace.outputs[0].token_ids == expected.tolist()
    assert answer("speculate", **fields, draft="lookup").token_ids == expected.tolist()


def test_a_number_with_no_type_is_a_knob_and_a_text_is_not():
    @playground.stage
    def plain(logits, by=1, on=True, floor=-torch.inf, file="words.txt"):
        return logits * by

    assert list(own.definition_of("plain").knobs) == ["by", "on"]
    probs = answer("distribution", probs=[0.9, 0.1], preset="raw", stages={"plain": {"by": 0.5}}).probs
    assert probs == pytest.approx([0.75, 0.25])


def test_it_may_write_to_the_whole_row_and_spoils_no_later_run(host):
    host.offer("tiny", "llama")
    sizes = []

    @playground.stage
    def spoil(logits):
        sizes.append(tuple(logits.shape))
        logits[:] = 0
        return logits

    fields = {"model": "tiny", "prompt": "the", "preset": "raw", "top_k": 3}
    before = playground.logits({"kind": "distribution", **fields}).clone()
    assert answer("distribution", **fields, stages={"spoil": {}}).kept == 384
    assert set(sizes) == {(384,)}
    assert torch.equal(playground.logits({"kind": "distribution", **fields}), before)


def test_logits_gives_the_models_row_before_any_knob(host):
    model = reference(host.offer("tiny", "llama"))
    request = {"kind": "distribution", "model": "tiny", "prompt": "the cat", "temperature": 0.3, "top_k": 1}
    ids = torch.tensor([[token.id for token in playground.run(request).prompt]])
    torch.testing.assert_close(playground.logits(request), model(ids).logits[0, -1].detach(), atol=1e-4, rtol=0)


def test_a_class_is_made_once_for_each_text_and_accepts_every_new_token_but_no_prompt():
    made = []

    @playground.stage
    class Watch:
        def __init__(self):
            self.accepted, self.histories = [], []
            made.append(self)

        def __call__(self, logits, history):
            self.histories.append(history)
            return logits

        def accept(self, token):
            self.accepted.append(token)

    fields = {"table": PETS, "prompt": "The", "preset": "raw", "n": 3, "seed": 2, "max_new_tokens": 2}
    car = ask("distribution", table=PETS, prompt="The").steps[0].choice.leaders[2].id
    trace = ask("sample", **fields, force={0: car}, stages={"Watch": {}})
    prompt = [token.id for token in trace.prompt]
    assert [it.accepted for it in made] == [it.token_ids for it in trace.outputs]
    assert [it.histories for it in made] == [[prompt, [*prompt, it.token_ids[0]]] for it in trace.outputs]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("return logits * float('nan')", "NaN"),
        ("return logits[:2]", r"shape \[2\]"),
        ("return logits > 0", "torch.bool"),
        ("return logits.tolist()", "list"),
        ("return logits + float('inf')", r"\+inf"),
        ("logits += 1", "returned nothing"),
    ],
)
def test_a_failure_names_the_stage_and_the_line(file, body, words):
    file.write_text(f"import playground\n@playground.stage\ndef bad(logits):\n    x = 1\n    {body}\n")
    with pytest.raises(PlaygroundError, match=f"The stage bad failed at line 5 of mine.py: .*{words}"):
        ask("distribution", **TOY, stages={"bad": {}})


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ({"top_b": {}}, "no stage named top_b.*top_a"),
        ({"top_a": {"b": 1}}, "top_a has no knob b"),
        ({"top_a": {"a": "much"}}, "a of top_a must be a number"),
        ({"top_k": {}}, "built in"),
    ],
)
def test_a_wrong_name_or_value_is_refused(stages, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("distribution", **TOY, stages=stages)


def test_a_saved_file_is_read_again_and_a_broken_one_leaves_the_last_good_version(file):
    assert kept(a=0.8) == 2
    file.write_text(TOP_A.replace("** 2", "** 3"))
    assert kept(a=0.8) == 3
    file.write_text(TOP_A.replace("softmax(-1)", "softmax(-1"))
    assert kept(a=0.8) == 3
    assert own.files.current().error.startswith("mine.py, line 6: SyntaxError")
    file.write_text(TOP_A)
    assert (kept(a=0.8), own.files.current().error) == (2, None)


def test_a_trace_opens_without_the_file_and_a_rerun_says_what_is_missing(file, monkeypatch):
    trace = ask("sample", table=PETS, prompt="The", preset="raw", stages={"top_a": {"a": 1}})
    trace.save(file.with_name("trace.json"))
    monkeypatch.delenv("PLAYGROUND_STAGES")
    opened = playground.load(file.with_name("trace.json"))
    assert (opened.to_dict(), opened.to_csv()) == (trace.to_dict(), trace.to_csv())
    assert opened.figures()
    assert "top_a" in opened.to_html()
    with pytest.raises(PlaygroundError, match=r"no stage named top_a.*--stages"):
        playground.run(opened.request)


def test_the_command_line_loads_a_file_and_turns_a_stage_on(file, capsys):
    other = file.with_name("other.py")
    other.write_text(TOP_A.replace("top_a", "top_b"))
    toy = ["--probs", "0.5", "0.3", "0.15", "0.05", "--preset", "raw", "--json"]
    assert main(["distribution", "--stages", str(other), "--stage", "top_b", "a=0.8", *toy]) == 0
    assert json.loads(capsys.readouterr().out)["outputs"][0]["kept"] == 2
