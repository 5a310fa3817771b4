from concurrent.futures import ThreadPoolExecutor

import torch

from playground.engines.sharing import cores

CPU = torch.device("cpu")


def on_a_new_thread(work):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def test_one_threads_team_size_is_its_own_and_a_pass_lifts_it(monkeypatch):
    def narrow():
        cores.use_threads(5)
        with cores.forward_pass(CPU):
            during = torch.get_num_threads()
        return during, torch.get_num_threads()

    monkeypatch.setattr(cores, "_core_count", 3)
    default = on_a_new_thread(torch.get_num_threads)
    assert on_a_new_thread(narrow) == (3, 5)
    assert on_a_new_thread(torch.get_num_threads) == default
