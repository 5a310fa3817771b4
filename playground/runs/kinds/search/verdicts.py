"""What a search found, in a sentence or two."""

from collections.abc import Sequence

from playground.decoding.search.records import SearchDetails, WholeText
from playground.runs.kinds.search.request import SearchRequest
from playground.wording import count, percent

ROUNDING = 1e-4


def of_search(request: SearchRequest, texts: Sequence[WholeText], details: SearchDetails) -> str:
    left, calls = details.unsearched or 0, count(details.calls, "model call")
    if not details.proved:
        verdict = (
            f"Not proved: the budget of {request.budget:,} ran out, so the best prefixes were finished greedily. "
            f"Texts with {percent(left)} of the probability were not looked at."
        )
    elif len(texts) < request.n:
        verdict = f"Proved in {calls}: the sampler can write only {count(len(texts), 'text')}."
    else:
        which = "this is the likeliest text" if len(texts) == 1 else f"these are the {len(texts)} likeliest texts"
        verdict = f"Proved in {calls}: {which}."
    if not texts:
        return verdict
    names = {"greedy": "Greedy", "beam": f"A beam of width {request.beam_width}"}
    best = "the likeliest" if details.proved else "the search's best"
    return " ".join(
        [verdict, *(f"{names[it.decoder]} finds {_beside(it.best, texts[0], best)}." for it in details.rivals)]
    )


def of_decoder(texts: Sequence[WholeText], details: SearchDetails) -> str:
    calls = count(details.calls, "model call")
    if not texts:
        return f"After {calls}, your decoder had returned no text."
    if texts[0].logprob is None:
        return f"In {calls}, your decoder finds a text that the sampler cannot write."
    if not texts[0].whole:
        return (
            f"After {calls}, your decoder returns an unfinished text, with no stop token and under the length limit. "
            "Its probability is that of all the texts that begin so."
        )
    if not (exact := next((it for it in details.rivals if it.decoder == "exact"), None)):
        return f"Your decoder made {calls}."
    best = "the likeliest text" if exact.proved else "the exact search's best"
    doubt = "" if exact.proved else " That search ran out of budget, so its answer is not proved."
    return f"In {calls}, your decoder finds {_beside(texts[0], exact.best, best)}.{doubt}"


def _beside(text: WholeText, best: WholeText, name: str) -> str:
    if text.token_ids == best.token_ids:
        return name
    lead = (text.logprob or 0) - (best.logprob or 0)
    if abs(lead) < ROUNDING:
        return f"a text that ties with {name}"
    return f"a text that is likelier than {name}" if lead > 0 else "a less likely text"
