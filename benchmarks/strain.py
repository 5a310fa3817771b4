"""Load and soak a server of our own, on loopback. It ends by itself, and exits with 1 if a check fails."""

import argparse
import asyncio
import itertools
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import playground
from benchmarks import beside, costs, endings, loads
from benchmarks.checks import Check, stories, until
from benchmarks.freeze import browser
from benchmarks.mixed import mixed_soak
from benchmarks.server import Server, Visit, client, serving, together
from benchmarks.workloads import INFILL, PROMPT

CLASS, CROWD = 30, 300
BUDGET_MB = 3000
OPEN_MODELS = ("smollm2-135m", "smollm2-360m", "gpt2", "distilgpt2"), ("modernbert", "roberta")
OWN_SERVER = ("mixed", "fp16", "bf16", "360m", "t5", "stock", "models")
"""These groups each start a server, so that no other group's models or heap count against their memory."""

Group = Callable[[Server], AsyncIterator[Check]]


def _long_prompt() -> dict[str, Any]:
    [request] = stories(1, tokens=1)
    return request | {"prompt": request["prompt"] + PROMPT * 500}


async def isolation(server: Server) -> AsyncIterator[Check]:
    bad = [Visit(server, request | {"force": {"3": 10**7}}) for request in stories(3)]
    refusals = asyncio.gather(*(visit.run() for visit in bad))
    visits = await together(server, stories(CLASS))
    await refusals
    refused = sum(bool(visit.error) for visit in bad)
    yield Check("A bad request fails alone", f"{refused} of 3 refused; {len(visits)} others complete", refused == 3)

    leaks = sum(other.request["prompt"] in visit.text for visit, other in itertools.permutations(visits, 2))
    own = sum(visit.request["prompt"] in visit.text for visit in visits)
    seen = f"{own} streams hold their own prompt, and {leaks} another's"
    yield Check("No visitor sees another's text", seen, (own, leaks) == (CLASS, 0))

    same, gap = True, 0.0
    for visit in visits[::5]:
        for step, alone in zip(visit.steps, playground.run(visit.request).steps, strict=True):
            crowded, token = step["choice"], alone.choice.token
            same &= (crowded["dart"], crowded["token"]["id"]) == (alone.choice.dart, token.id)
            gap = max(gap, abs(crowded["token"]["p"] - token.p), abs(crowded["token"]["final"] - token.final))
    seen = f"6 runs repeated elsewhere: {'same' if same else 'other'} dice and tokens, probabilities within {gap:.1g}"
    yield Check("A seeded run is the same alone and among 29", seen, same and gap <= 1e-4)


async def leaving(server: Server) -> AsyncIterator[Check]:
    for how in ("Stop", "A closed tab"):
        visits = [Visit(server, request) for request in (*stories(CLASS - 1, tokens=300), _long_prompt())]
        tasks = [asyncio.create_task(visit.run()) for visit in visits]
        await until(lambda visits=visits: all(visit.steps for visit in visits[:-1]))  # type: ignore[misc]
        ended, start = server.runs_ended() + CLASS, time.perf_counter()
        if how == "Stop":
            await asyncio.gather(*(visit.stop() for visit in visits))
        else:
            for task in tasks:
                task.cancel()
        await until(lambda ended=ended: server.runs_ended() >= ended)  # type: ignore[misc]
        seconds = time.perf_counter() - start
        await asyncio.gather(*tasks, asyncio.sleep(1 - seconds), return_exceptions=True)
        busy = server.process.cpu_percent(interval=1)
        seen = f"30 runs ended in {seconds:.2f} s; then {busy:.0f}% of a core"
        yield Check(f"{how} frees the work within a second", seen, seconds <= 1 and busy < 25)


async def overload(server: Server) -> AsyncIterator[Check]:
    visits, loads = [Visit(server, request) for request in stories(CROWD)], []
    crowd = asyncio.gather(*(visit.run() for visit in visits))
    async with client(server) as http:
        while not crowd.done():
            start = time.perf_counter()
            (await http.get("/")).raise_for_status()
            loads.append(time.perf_counter() - start)
            await asyncio.sleep(1)
    await crowd
    served, busy = sum(visit.complete for visit in visits), sum("busy" in (visit.error or "") for visit in visits)
    queued = sum(any("in the queue" in status for status in visit.statuses) for visit in visits)
    seen = f"{served} served, of whom {queued} saw their place; {busy} told it is busy"
    yield Check("300 visitors are served or turned away", seen, served + busy == CROWD and queued > 0 and busy > 0)
    yield Check("The page loads meanwhile", f"{len(loads)} loads, the slowest {max(loads):.1f} s", max(loads) < 5)


async def soak(server: Server, rounds: int) -> AsyncIterator[Check]:
    memory, threads = [], []
    for done in range(1, rounds + 1):
        await together(server, [*stories(CLASS), INFILL])
        memory.append(server.gigabytes())
        if done in (1, rounds):
            # The web server's pool swells in a burst, and retires workers idle for 10 seconds at its next request.
            await asyncio.sleep(11)
            await together(server, [INFILL])
            threads.append(server.process.num_threads())
    seen = f"{memory[0]:.2f} GB after round 1, {memory[-1]:.2f} after round {rounds}; at most {max(memory):.2f}"
    yield Check("Memory is flat and under 3 GB", seen, max(memory) < min(3, 1.05 * memory[0]))
    seen = f"{threads[0]} threads after round 1, {threads[-1]} after round {rounds}"
    yield Check("Visitors who left leave no threads", seen, threads[-1] <= threads[0] + 2)


async def every_model(server: Server) -> AsyncIterator[Check]:
    causal, masked = OPEN_MODELS
    requests = [stories(1, tokens=8)[0] | {"model": name} for name in causal] + [
        INFILL | {"model": it} for it in masked
    ]
    watcher = asyncio.create_task(server.watch_memory(sizes := list[float]()))
    await together(server, requests)
    watcher.cancel()
    claim = f"{len(requests)} models at once, on a budget of {BUDGET_MB:,} MB, stay under {beside.GIGABYTES} GB"
    yield Check(claim, f"all served; at most {max(sizes):.2f} GB", max(sizes) < beside.GIGABYTES)


def _groups(rounds: int, seconds: int) -> dict[str, Group]:
    """In the order that they run. The soak comes before anything that leaves a large heap behind."""
    return {
        "isolation": isolation,
        "leaving": leaving,
        "overload": overload,
        "soak": partial(soak, rounds=rounds),
        "causal": partial(beside.fairness, loads=loads.causal_loads()),
        "others": partial(beside.fairness, loads=loads.other_loads()),
        "whole-texts": partial(beside.fairness, loads=loads.whole_text_loads()),
        "toys": beside.toys,
        "http": beside.http_runs,
        "traces": beside.large_traces,
        "browser": browser,
        "chat": partial(beside.fairness, loads=loads.cache_filling_loads(), runs=beside.OpenEndedChats),
        "bodies": costs.large_bodies,
        "code": costs.large_code,
        "guidance": costs.guidance,
        "busy": costs.busy_machine,
        "sigterm": endings.terminated_check,
        "ctrl-c": endings.ctrl_c,
        "mixed": partial(mixed_soak, seconds=seconds),
        "fp16": partial(beside.fairness, loads=loads.half_precision_loads("fp16")),
        "bf16": partial(beside.fairness, loads=loads.half_precision_loads("bf16")),
        "360m": partial(beside.fairness, loads=loads.larger_model_loads()),
        "t5": partial(beside.fairness, loads=loads.translator_loads()),
        "stock": partial(beside.fairness, loads=loads.stock_loads(), model=loads.STOCK),
        "models": every_model,
    }


def _settings(group: str, folder: Path) -> dict[str, str]:
    """The last two groups each need a server that is set up for them."""
    if group == "stock":
        loads.offer_stock_model(folder)
        return {"PLAYGROUND_MODELS_DIR": str(folder), "PLAYGROUND_MODEL_MEMORY_MB": str(BUDGET_MB)}
    return {"PLAYGROUND_MODEL_MEMORY_MB": str(BUDGET_MB)} if group == "models" else {}


async def _report(server: Server, groups: Sequence[Group]) -> bool:
    held = True
    for group in groups:
        async for check in group(server):
            print(f"| {check.claim} | {check.seen} | {'yes' if check.holds else '**no**'} |", flush=True)
            held &= check.holds
    return held


def main() -> int:
    names = list(_groups(0, 0))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strain", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"left out, all of them: {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=6, help="classes of 30 in the soak, 2 to 300 (default 6)")
    parser.add_argument("--seconds", type=int, default=300, help="length of the mixed soak, from 10 (default 300)")
    arguments = parser.parse_args()
    if arguments.seconds < 10:
        parser.error("--seconds must be at least 10")
    if not 2 <= arguments.rounds <= 300:
        parser.error("--rounds must be from 2 to 300")
    if unknown := [name for name in arguments.groups if name not in names]:
        parser.error(f"{unknown[0]} is not a group: choose from {', '.join(names)}")
    groups = _groups(arguments.rounds, arguments.seconds)
    chosen = [name for name in groups if name in (arguments.groups or names)]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or servers started in the background ignore it
    print("| Check | Seen | Holds |\n|---|---|---|", flush=True)
    held = True
    with tempfile.TemporaryDirectory() as folder:
        for owner, alike in itertools.groupby(chosen, lambda name: name if name in OWN_SERVER else ""):
            with serving(_settings(owner, Path(folder))) as server:
                report = _report(server, [groups[name] for name in alike])
                held &= asyncio.run(asyncio.wait_for(report, timeout=1800 + 60 * arguments.rounds + arguments.seconds))
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
