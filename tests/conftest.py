import gc
import os

import pytest

from scripts.local_server import local_server

os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")

pytest_plugins = ["tests.tiny_models", "tests.engines.loading.mock_hub"]

# `make quick` leaves out the tests whose names start so. They need real weights, a browser, a process or seconds.
# A single test can say so itself, with `@pytest.mark.slow`. test_slow_list.py fails if an entry matches no test.
SLOW = tuple(
    f"tests/{start}"
    for start in (
        "benchmarks/",
        "cli/test_batch.py",
        "cli/test_check.py",
        "cli/test_commands.py",
        "cli/test_single.py::test_a_real_terminal_gets_tints",
        "decoding/constraints/test_masks.py",
        "decoding/constraints/test_real_models.py",
        "decoding/constraints/test_refusals.py",
        "decoding/constraints/test_schemas.py",
        "decoding/test_beam_variants.py::test_ordered_pairs",
        "decoding/test_sample.py::test_sampling_equals_a_slow_loop",
        "decoding/test_sampler.py::test_draws_follow",
        "decoding/test_sampler.py::test_in_any_order_the_record",
        "cli/doctor/",
        "engines/gguf/",
        "engines/loading/test_hub.py",
        "engines/loading/test_load.py::test_choosing_the_device_needs_neither",
        "engines/running/gpu_path/",
        "engines/running/test_causal.py::test_cached_logits_equal_uncached_ones",
        "engines/running/test_config.py::test_the_plain_path_gives_transformers",
        "engines/running/test_encoder_decoder.py::test_cached_logits_equal_an_uncached",
        "engines/running/test_encoder_decoder.py::test_packed",
        "engines/running/test_fast_path.py",
        "engines/running/test_prefix_cache.py::test_every_token_attends_to_exactly",
        "engines/running/test_real_weights.py",
        "engines/sharing/test_batcher.py",
        "engines/tokenizer/test_fast.py",
        "engines/vllm/",
        "decoding/gpu/",
        "kernels/",
        "lessons/homework/",
        "runs/kinds/test_embed.py::test_a_large",
        "runs/kinds/test_embed.py::test_the_files_numbers",
        "runs/kinds/test_speculate.py::test_a_bad_request_is_refused",
        "runs/kinds/test_speculate.py::test_at_temperature_0_the_text",
        "runs/kinds/test_speculate_real_weights.py",
        "lessons/test_shipped.py",
        "runs/requests/test_dialects.py::test_transformers_gives_our_distribution_wherever",
        "runs/requests/test_parsing.py::test_any_value_in_any_field",
        "runs/service/test_against_transformers.py",
        "runs/service/test_beam_variants.py::test_under_a_constraint",
        "runs/service/test_class_on_zerogpu.py",
        "runs/service/test_examples.py",
        "runs/service/test_families.py",
        "runs/service/test_gpu_time.py",
        "runs/service/test_reference.py",
        "runs/service/test_rows.py",
        "runs/service/test_run.py::test_a_trace_is_strict_json",
        "runs/service/test_run.py::test_streaming_yields_the_steps_of",
        "runs/service/test_translation.py",
        "runs/service/test_zerogpu.py",
        "decoding/stages/test_stage_recipe.py",
        "files/test_code.py",
        "files/test_traces.py::test_a_run_stopped_anywhere_opens",
        "files/test_traces.py::test_a_trace_with_any_one",
        "test_docs.py",
        "test_examples.py",
        "test_install.py",
        "test_reference.py::test_a_frozen",
        "ui/",
    )
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup():
    """Unloading a model collects garbage. That takes seconds if it has to go through all that has been imported."""
    gc.collect()  # What is frozen is never freed, so first free what the last test left.
    gc.freeze()


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log"


@pytest.fixture(scope="session")
def served(server_log):
    """The address of one real server that all the tests of this process share."""
    with server_log.open("wb") as log, local_server(log=log) as url:
        yield url
