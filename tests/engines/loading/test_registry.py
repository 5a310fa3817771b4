import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import playground
from playground.engines import devices
from playground.engines.engine import TextEngine
from playground.engines.loading import weights
from playground.engines.loading.registry import registry
from playground.engines.vllm import engine as vllm
from playground.errors import Cancelled, PlaygroundError
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.runs.service.run import run_to_end
from playground.visitors import LOCAL
from tests.tiny_models import reference


class NoVllm(TextEngine):
    vocab_size = context_length = 384


def use(name, kind="causal", precision="auto", **options):
    return registry().use(name, kind, precision, **{"trusted": False} | options)


def touch(name, *args, **options):
    with use(name, *args, **options) as loaded:
        return loaded


def resident():
    return {loaded.name for loaded in registry().resident()}


class Reads:
    """Counts the checkpoints read, and can hold a read up or make it fail."""

    def __init__(self, read):
        self.read, self.names, self.errors = read, [], []
        self.started, self.go = threading.Event(), threading.Event()
        self.go.set()

    def __call__(self, entry, folder, device, precision, size):
        self.names.append(entry.name)
        self.started.set()
        assert self.go.wait(30)
        if self.errors:
            raise self.errors.pop()
        return self.read(entry, folder, "cpu", precision, size)


@pytest.fixture
def reads(host, monkeypatch):
    for name in "abc":
        host.offer(name, "llama")
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")  # With 0.42 MB of weights, 1.42 MB each.
    monkeypatch.setattr(weights, "read_model", Reads(weights.read_model))
    return weights.read_model


def test_two_visitors_who_ask_together_share_one_load_and_both_see_its_progress(reads):
    reads.go.clear()
    told = [threading.Event(), threading.Event()]
    with ThreadPoolExecutor() as pool:
        visits = [pool.submit(touch, "a", progress=lambda *_, event=event: event.set()) for event in told]
        assert all(event.wait(30) for event in told)
        reads.go.set()
    assert visits[0].result().model is visits[1].result().model
    assert reads.names == ["a"]


def test_a_slow_load_does_not_hold_up_a_loaded_model(reads):
    touch("a")
    reads.go.clear()
    reads.started.clear()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(touch, "b")
        assert reads.started.wait(30)
        assert touch("a").name == "a"
        assert not slow.done()
        reads.go.set()


def test_a_visitor_who_leaves_does_not_spoil_the_load(reads, monkeypatch):
    def leave(message, share):
        raise Cancelled

    with pytest.raises(Cancelled):
        touch("a", progress=leave)
    touch("a")
    assert reads.names == ["a"]
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "1")
    touch("b")
    assert resident() == {"b"}  # so the visitor who left no longer counts as a user


@pytest.mark.parametrize("error", [OSError("no"), KeyboardInterrupt()])
def test_a_waiter_shares_a_failure_but_takes_over_from_an_interruption(reads, error):
    reads.go.clear()
    reads.errors = [error]
    waiting = threading.Event()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(touch, "a")
        assert reads.started.wait(30)
        second = pool.submit(touch, "a", progress=lambda *_: waiting.set())
        assert waiting.wait(30)
        reads.go.set()
    outcomes = type(first.exception()), type(second.exception())
    assert outcomes == ((PlaygroundError,) * 2 if isinstance(error, OSError) else (KeyboardInterrupt, type(None)))
    assert touch("a").name == "a"


def test_the_details_of_a_failure_reach_the_host_and_not_a_visitor(reads, caplog):
    reads.errors = [OSError("cannot read\n/private/place")] * 2
    with pytest.raises(PlaygroundError, match="model a will not load") as refusal:
        touch("a")
    assert "/private" not in str(refusal.value)
    assert "/private/place" in caplog.text
    with pytest.raises(PlaygroundError, match="cannot read /private/place"):
        touch("a", trusted=True)


def test_the_wrong_kind_is_refused_before_any_download(host, hub):
    with pytest.raises(PlaygroundError, match=r"model gpt2 is a causal model.*modernbert, .*roberta"):
        touch("gpt2", "masked")
    assert hub.requests == []


def test_each_precision_is_loaded_once(reads):
    precisions = [touch("a", precision=asked).precision for asked in ("auto", "fp32", "bf16", "bf16")]
    assert precisions == ["fp32", "fp32", "bf16", "bf16"]
    assert reads.names == ["a", "a"]


def test_past_the_budget_the_longest_idle_model_is_unloaded_and_freed(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "3")
    touch("a")
    engine = weakref.ref(touch("b").model)
    touch("a")
    touch("c")
    assert resident() == {"a", "c"}
    gc.collect()
    assert engine() is None


def test_weights_are_reported_without_the_cache(host, reads):
    touch("a")
    assert registry().weight_bytes() == {"a": 4 * reference(host.folder / "a").num_parameters()}


def test_a_models_cache_counts_against_the_budget(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "2")  # room for the weights of four
    touch("a")
    with use("b"):
        assert resident() == {"b"}


def test_an_idle_model_makes_way_for_vllms_share_of_the_gpu_before_it_starts(host, reads, monkeypatch):
    host.offer("served", "llama", engine="vllm")
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
    monkeypatch.setattr(devices, "total_memory", lambda device: 2 * 2**20)  # A budget of 1.8 MB, and a share of 0.8.
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    beside = []

    def start(arguments):
        beside.append(resident())
        raise PlaygroundError("There is no GPU after all.")

    monkeypatch.setattr(vllm, "_start", start)
    touch("a")
    with pytest.raises(PlaygroundError, match="no GPU after all"):
        touch("served")
    assert beside == [set()]


@pytest.mark.parametrize("names", [("served", "second"), ("served", "masked"), ("served", "second", "masked")])
def test_two_vllm_models_and_a_masked_one_stay_on_one_card(host, reads, monkeypatch, names):
    host.offer("served", "llama", engine="vllm")
    host.offer("second", "llama", engine="vllm")
    host.offer("masked", "bert")
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
    monkeypatch.setattr(devices, "total_memory", lambda device: 8 * 2**20)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    monkeypatch.setattr(vllm, "VllmEngine", lambda *_, **__: NoVllm())
    registry().threads = False
    for name in names:
        touch(name, "masked" if name == "masked" else "causal")
    assert resident() == set(names)


def waiting_visit(pool, name, leave=None):
    """Asks for a model on another thread, and returns once it has been told to wait for room."""
    told = threading.Event()

    def progress(message, share):
        if message.startswith("Waiting for room"):
            told.set()
        if leave and leave.is_set():
            raise Cancelled

    visit = pool.submit(touch, name, progress=progress)
    assert told.wait(30)
    return visit


def test_a_load_waits_for_room_while_the_models_in_use_fill_the_budget(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "3")
    with ThreadPoolExecutor() as pool, use("a"):
        with use("b"):
            visit = waiting_visit(pool, "c")
            assert pool.submit(touch, "a").result().name == "a"
            assert reads.names == ["a", "b"]
        assert visit.result().name == "c"
        assert resident() == {"a", "c"}


def test_asking_for_every_model_at_once_never_holds_more_than_the_budget(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "2")  # room for one
    read, beside = reads.read, []

    def noted(*arguments):
        beside.append(resident())
        return read(*arguments)

    reads.read = noted
    with ThreadPoolExecutor() as pool:
        assert [loaded.name for loaded in pool.map(touch, "abc")] == list("abc")
    assert beside == [set()] * 3


def test_a_visitor_can_leave_the_wait_for_room_and_the_next_one_takes_it_over(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "2")
    leave = threading.Event()
    with ThreadPoolExecutor() as pool:
        with use("a"):
            first, second = waiting_visit(pool, "b", leave), waiting_visit(pool, "b")
            leave.set()
            assert isinstance(first.exception(), Cancelled)
            assert reads.names == ["a"]
        assert second.result().name == "b"


def test_a_model_in_use_is_never_unloaded(reads, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MODEL_MEMORY_MB", "3")
    with use("a") as first, use("b"), use("c"):
        touch("c")  # the end of a run unloads what is over the budget
        assert resident() == {"a", "b", "c"}
        with first.admit(3, threading.Event()) as model:
            assert model.logits([[1, 2, 3]]).shape == (1, first.vocab_size)
    assert len(resident()) == 2


def test_a_load_that_runs_out_of_memory_is_tried_again_without_the_idle_models(reads):
    touch("a")
    reads.errors = [torch.OutOfMemoryError()]
    touch("b")
    assert resident() == {"b"}
    reads.errors = [torch.OutOfMemoryError()] * 2
    with pytest.raises(PlaygroundError, match="model c does not fit"):
        touch("c")
    assert touch("c").name == "c"


def test_without_threads_a_run_calls_the_engine_itself(reads):
    registry().threads = False
    before = set(threading.enumerate())
    with use("a") as loaded, loaded.admit(3, threading.Event()) as model:
        assert model.logits([[1, 2, 3]]).shape == (1, loaded.vocab_size)
        assert "batcher" not in {thread.name for thread in set(threading.enumerate()) - before}


def test_the_gpu_default_falls_back_with_a_notice_until_it_loads(host, reads, monkeypatch):
    host.offer("qwen3-0.6b", "qwen3")
    host.offer("smollm2-135m", "llama")
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
    monkeypatch.setattr(devices, "total_memory", lambda device: 2**30)
    assert (registry().default("causal"), registry().default("masked")) == ("qwen3-0.6b", "modernbert")

    reads.errors = [OSError("no")]
    for _ in range(2):
        loaded = touch(None, precision="fp32")
        assert loaded.name == "smollm2-135m"
        assert ["qwen3-0.6b will not load" in notice for notice in loaded.notices] == [True]
    assert reads.names == ["qwen3-0.6b", "smollm2-135m"]
    assert touch("smollm2-135m", precision="fp32").notices == []

    touch("qwen3-0.6b", precision="fp32")
    assert touch(None, precision="fp32").name == "qwen3-0.6b"


@pytest.mark.parametrize(
    ("keys", "usual"), [({}, "fp32"), ({"parameters": 362_000_000}, "fp32"), ({"parameters": 600_000_000}, "bf16")]
)
def test_on_a_card_only_a_large_model_is_halved_unless_the_request_says(host, reads, monkeypatch, keys, usual):
    host.offer("mine", "llama", **keys)
    monkeypatch.setattr(devices, "best_device", lambda: "cuda")
    monkeypatch.setattr(devices, "total_memory", lambda device: 2**34)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    found = [touch("mine", precision=asked).precision for asked in ("auto", "fp32", "bf16", "auto")]
    assert found == [usual, "fp32", "bf16", usual]
    assert reads.names == ["mine"] * 2


@pytest.mark.parametrize("by_path", [False, True])
def test_a_folder_that_is_saved_again_runs_its_new_weights_and_the_old_ones_are_freed(host, reads, by_path):
    folder = host.folder / "a"
    request = {"kind": "distribution", "model": str(folder) if by_path else "a", "prompt": "the", "preset": "raw"}

    def favourite():
        return playground.run(request).outputs[0].explained[0].id

    before = favourite()
    (folder / "training.log").write_text("step 1")
    assert (favourite(), len(reads.names)) == (before, 1)

    model = reference(folder).requires_grad_(False)
    model.model.norm.weight.neg_()
    model.save_pretrained(folder)
    with pytest.raises(RowMissing):
        run_to_end(parse(request), Caller(trusted=True, visitor=LOCAL, cached_only=True))
    ids = [token.id for token in playground.run(request).prompt]
    assert before != favourite() == model(torch.tensor([ids])).logits[0, -1].argmax()
    assert (len(reads.names), len(registry().resident())) == (2, 1)
