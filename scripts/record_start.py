"""Record the probabilities that the Start tab shows before the model is there: python -m scripts.record_start

A seed fixes the darts, so the temperature alone decides which sentences a visitor can reach. Those that visitors are
likeliest to reach are recorded. assets/js/page/start/chances.js reads the file, and describes it.
"""

import json
from collections.abc import Callable
from typing import Any

import playground
from playground.decoding.dice import dart
from playground.engines.loading.registry import registry
from playground.kernels import inverse_cdf
from playground.paths import ASSETS
from playground.ui.openers import START

BARS = 5
TEMPERATURES = [tenths / 10 for tenths in range(21)]
SEEDS = [4, 5, 6, 7, 8, 9]
STRAIGHT = 8
"""So many tokens are recorded with the slider left at 1."""
TURNS, AFTER_A_TURN = 3, 3
"""Before any of the first three, the slider may move anywhere. Three more are then recorded."""

Path = tuple[int, ...]  # the ids of the tokens picked so far


class Recorder:
    def __init__(self, label: Callable[[int], str]) -> None:
        self.label = label
        self.places: dict[str, dict[str, Any]] = {}
        self.texts: dict[int, str] = {}

    def follow(self, seed: int, path: Path, temperature: float, picks: int) -> list[Path]:
        """Record each place that these picks pass through, and return them all."""
        passed = [path]
        for _ in range(picks):
            path = (*path, self.hits(seed, path)[TEMPERATURES.index(temperature)])
            passed.append(path)
        self.hits(seed, path)
        return passed

    def hits(self, seed: int, path: Path) -> list[int]:
        """The token that this seed's dart hits here, at each temperature."""
        place = self.places.setdefault(" ".join(map(str, path)), {"hits": {}})
        if seed not in place["hits"]:
            logits = playground.logits(START | {"generated": list(path)})
            order = logits.argsort(descending=True, stable=True)
            leaders, others = order[:BARS].tolist(), order[BARS:]
            chances = [(logits.double() / temperature).softmax(-1) for temperature in TEMPERATURES[1:]]
            place["leaders"] = leaders
            place["logits"] = [round(float(logits[token]), 6) for token in leaders]
            place["rest"] = [0, *(float(f"{probs[others].sum():.6g}") for probs in chances)]
            drawn = (inverse_cdf(probs[None], dart(seed, 0, len(path)))[0] for probs in chances)
            place["hits"][seed] = [leaders[0], *map(int, drawn)]
            self.texts |= {token: self.label(token) for token in (*leaders, *place["hits"][seed])}
        hits: list[int] = place["hits"][seed]
        return hits


def main() -> None:
    recorder = Recorder(registry().vocabulary(START["model"], "causal", trusted=True).tokenizer.label)
    for seed in SEEDS:
        for path in recorder.follow(seed, (), 1.0, STRAIGHT)[:TURNS]:
            for temperature in TEMPERATURES:
                recorder.follow(seed, path, temperature, AFTER_A_TURN)
    steps = range(max(STRAIGHT, TURNS - 1 + AFTER_A_TURN) + 1)
    recording = {
        "model": START["model"],
        "prompt": START["prompt"],
        "given": [token.text for token in playground.run(START).prompt],
        "temperatures": TEMPERATURES,
        "darts": {seed: [dart(seed, 0, step) for step in steps] for seed in SEEDS},
        "texts": recorder.texts,
        "places": recorder.places,
    }
    text = json.dumps(recording, ensure_ascii=False, separators=(",", ":"))
    (ASSETS / "start.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
