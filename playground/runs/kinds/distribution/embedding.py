"""Prepares one step for Share > Embed.

The stages before the first slider run here, once. The file runs the others again whenever a slider moves.
"""

import math
from collections.abc import Collection, Sequence

from playground.decoding.explain.inspection import Inspection
from playground.decoding.sampler import Sampler
from playground.decoding.stages.knob import knobs_of
from playground.decoding.stages.registry import STAGES
from playground.decoding.stages.stage import Stage
from playground.errors import PlaygroundError
from playground.runs.figures.embed import Bar, Embed, LiveStage, Slider, packed
from playground.runs.kinds.distribution.job import DistributionJob, InspectionJob
from playground.runs.kinds.distribution.request import DistributionRequest

LIVE = {name: STAGES[name] for name in ("temperature", "top_n_sigma", "top_k", "min_p", "top_p", "epsilon", "eta")}
"""The stages of assets/js/embed/chances.js. Each keeps the tokens in their order, and can only cut off the tail."""
ALWAYS_OFFERED = ("temperature", "top_k", "min_p", "top_p")
BARS = 8
BARS_FOR_SURVIVORS = 6
"""The other bars go to the model's own favourites, which a penalty or a constraint may have pushed out."""
MOST_CHARACTERS = 160


class EmbeddableStep:
    def __init__(self, job: InspectionJob) -> None:
        self.job, self.request, self.sampler = job, job.request, job.ready_sampler(job.request)
        self.order = self.request.running_order()
        self.on = {stage.name: stage for stage in self.sampler.stages}

    def offers(self) -> dict[str, str | None]:
        """The sliders, in running order, each with the reason why the file cannot have it, if there is one."""
        offered = [name for name in self.order if name in ALWAYS_OFFERED or (name in LIVE and name in self.on)]
        offers = {name: self._obstacle(name) for name in offered}
        if all(offers.values()):
            raise PlaygroundError(f"This run cannot be embedded, since no slider would be exact. {offers[offered[-1]]}")
        return offers

    def _obstacle(self, slider: str) -> str | None:
        later = self.order[self.order.index(slider) :]
        labels = [self.on[name].label for name in later if name in self.on and name not in LIVE]
        if not labels:
            return None
        names, it = " and ".join(labels), "it" if len(labels) == 1 else "them"
        return (
            f"The file cannot work out {names}, which this run has after {LIVE[slider].label}. "
            f"Switch {it} off, or move {it} earlier under “Order of the stages”, and run again."
        )

    def embed(self, sliders: Collection[str]) -> Embed:
        offers = self.offers()
        if not sliders or not offers.keys() >= set(sliders):
            raise PlaygroundError(f"Choose at least one slider, from these: {', '.join(offers)}.")
        first = min(sliders, key=self.order.index)
        if obstacle := offers[first]:
            raise PlaygroundError(obstacle)
        split = self.order.index(first)
        earlier = [self.on[name] for name in self.order[:split] if name in self.on]
        live = [name for name in self.order[split:] if name in self.on or name in sliders]

        row, history, label = self.job.row, self.job.history, self.sampler.label
        step = Inspection(row, history, *Sampler(earlier, label).step(row, history), label)
        model_ranking, ranking = _ranking(step, 0), _ranking(step, -1)
        bars = self._bars(step, model_ranking, ranking)
        model, asked, text = _subject(self.job)
        return Embed(
            model=model,
            asked=asked if len(asked) <= MOST_CHARACTERS else asked[:MOST_CHARACTERS] + "…",
            text=text if len(text) <= MOST_CHARACTERS else "…" + text[-MOST_CHARACTERS:],
            earlier=[_in_words(stage) for stage in earlier],
            logits=packed(step.logits[-1][ranking].numpy()),
            stages=[_live_stage(name, self.request, name in sliders) for name in live],
            bars=bars,
            tail=float(step.probs(0)[list({*model_ranking} - {bar.id for bar in bars})].sum()),
            possible=len({*model_ranking, *ranking}),
        )

    def _bars(self, step: Inspection, model_ranking: Sequence[int], ranking: Sequence[int]) -> list[Bar]:
        """In the model's order, as on the page. No slider can lift another token above the best survivors."""
        shown = list(dict.fromkeys([*ranking[:BARS_FOR_SURVIVORS], *model_ranking[:BARS]]))[:BARS]
        places = {token: place for place, token in enumerate(ranking)}
        return [
            Bar(it.id, it.text, it.p, places.get(it.id), it.removed_by and self.on[it.removed_by].label)
            for it in sorted(step.candidates(shown), key=lambda it: (-it.p, it.id))
        ]


def _ranking(step: Inspection, row: int) -> list[int]:
    """The tokens still in play: the likeliest first, and of a tie the lowest id."""
    logits, tokens = step.logits[row].sort(descending=True, stable=True)
    return tokens[logits > -math.inf].tolist()


def _live_stage(name: str, request: DistributionRequest, slides: bool) -> LiveStage:
    [(field, knob)] = knobs_of(LIVE[name]).items()
    slider = Slider(knob.title, knob.help, knob.slider) if slides else None
    return LiveStage(name, LIVE[name].label, getattr(request, field), knob.default, slider)


def _in_words(stage: Stage) -> str:
    """Such as "repetition penalty 1.15". Only knobs that have a slider are named, so a watermark's key is not."""
    knobs = [(knob, getattr(stage, name)) for name, knob in knobs_of(stage).items() if knob.slider]
    moved = [f"{knob.title.lower()} {value:g}" for knob, value in knobs if value != knob.default]
    return ", ".join(moved) or stage.label


def _subject(job: InspectionJob) -> tuple[str, str, str]:
    """The model's name, what it was asked, and the text so far. A system prompt and earlier turns are left out."""
    request = job.request
    if not isinstance(job, DistributionJob):
        return "toy probabilities", "", " ".join(token.text for token in job.prompt)
    model, tokenizer = job.loaded.name or "toy model", job.loaded.tokenizer
    if not request.messages:
        text = tokenizer.decode([token for token in job.history.ids if token not in tokenizer.reserved_ids])
        return model, (request.prompt or "") if job.loaded.source else "", text
    asked = next((turn.content for turn in reversed(request.messages) if turn.role == "user"), "")
    begun = request.messages[-1].content if request.messages[-1].role == "assistant" else ""
    healing = job.details()
    return model, asked, begun.removesuffix(healing.text if healing else "") + tokenizer.decode(request.generated)
