"""Load and soak a server of our own, on loopback. It ends by itself, and exits with 1 if a check fails."""

import argparse
import asyncio
import itertools
import sys
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

import playground
from benchmarks.server import Server, Visit, client, serving, together
from benchmarks.workloads import CAUSAL, INFILL, PROMPT, story

CLASS, CROWD = 30, 300

_numbers = itertools.count(1)


class Check(NamedTuple):
    claim: str
    seen: str
    holds: bool


def _stories(count: int, tokens: int = 64) -> list[dict[str, Any]]:
    return [story(next(_numbers), tokens) for _ in range(count)]


def _long_prompt() -> dict[str, Any]:
    [request] = _stories(1, tokens=1)
    return request | {"prompt": request["prompt"] + PROMPT * 500}


async def _until(condition: Callable[[], object], seconds: float = 60) -> None:
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


async def isolation(server: Server) -> AsyncIterator[Check]:
    bad = [Visit(server, request | {"force": {"3": 10**7}}) for request in _stories(3)]
    refusals = asyncio.gather(*(visit.run() for visit in bad))
    visits = await together(server, _stories(CLASS))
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
    seen = f"6 runs repeated in another process: {'same' if same else 'other'} dice and tokens, odds within {gap:.1g}"
    yield Check("A seeded run is the same alone and among 29", seen, same and gap <= 1e-4)


async def fairness(server: Server) -> AsyncIterator[Check]:
    beam = {"kind": "beam", "model": CAUSAL, "prompt": PROMPT, "beam_width": 16, "max_new_tokens": 256}
    sweep = {"kind": "compare", "runs": {"a": story(0, 200)}, "seeds": list(range(16))}
    loads = {
        "a 6,000-token prompt": _long_prompt(),
        "16 beams": beam | {"early_stopping": False},
        "a sweep": sweep,
        "a 3,000-token infill": INFILL | {"prefix": PROMPT * 250},
    }
    for name, request in loads.items():
        heavy = Visit(server, request)
        running = asyncio.create_task(heavy.run())
        await _until(lambda heavy=heavy: heavy.trace or heavy.error)  # type: ignore[misc]
        start = time.perf_counter()
        [light] = await together(server, _stories(1, tokens=8))
        overtook, times = not running.done(), [start, *(when for when, _, _ in light.updates)]
        await heavy.stop()
        await running
        pause = max(later - earlier for earlier, later in itertools.pairwise(times))
        seen = f"8 tokens in {times[-1] - start:.1f} s; longest wait {pause:.1f} s"
        yield Check(f"A run goes on beside {name}", heavy.error or seen, overtook and pause < 2 and not heavy.error)


async def leaving(server: Server) -> AsyncIterator[Check]:
    for how in ("Stop", "A closed tab"):
        visits = [Visit(server, request) for request in (*_stories(CLASS - 1, tokens=300), _long_prompt())]
        tasks = [asyncio.create_task(visit.run()) for visit in visits]
        await _until(lambda visits=visits: all(visit.steps for visit in visits[:-1]))  # type: ignore[misc]
        ended, start = server.runs_ended() + CLASS, time.perf_counter()
        if how == "Stop":
            await asyncio.gather(*(visit.stop() for visit in visits))
        else:
            for task in tasks:
                task.cancel()
        await _until(lambda ended=ended: server.runs_ended() >= ended)  # type: ignore[misc]
        seconds = time.perf_counter() - start
        await asyncio.gather(*tasks, asyncio.sleep(1 - seconds), return_exceptions=True)
        busy = server.process.cpu_percent(interval=1)
        seen = f"30 runs ended in {seconds:.2f} s; then {busy:.0f}% of a core"
        yield Check(f"{how} frees the work within a second", seen, seconds <= 1 and busy < 25)


async def overload(server: Server) -> AsyncIterator[Check]:
    visits, loads = [Visit(server, request) for request in _stories(CROWD)], []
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
        await together(server, [*_stories(CLASS), INFILL])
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


async def _report(server: Server, rounds: int) -> bool:
    print("| Check | Seen | Holds |\n|---|---|---|", flush=True)
    held = True
    for checks in (isolation(server), fairness(server), leaving(server), overload(server), soak(server, rounds)):
        async for check in checks:
            print(f"| {check.claim} | {check.seen} | {'yes' if check.holds else '**no**'} |", flush=True)
            held &= check.holds
    return held


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strain", description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="classes of 30 in the soak, 2 to 300 (default 10)")
    if not 2 <= (rounds := parser.parse_args().rounds) <= 300:
        parser.error("--rounds must be from 2 to 300")
    with serving() as server:
        return int(not asyncio.run(asyncio.wait_for(_report(server, rounds), timeout=600 + 60 * rounds)))


if __name__ == "__main__":
    sys.exit(main())
