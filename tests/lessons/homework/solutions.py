"""Right answers as students write them, from the definitions and not from the built-in stages."""

from playground.decoding.stages.own.files import load

HEAD = "import math\nimport torch\nimport playground\n\n@playground.stage"

RIGHT = {
    "temperature": """
def mine(logits, temperature: float = 0.7):
    if temperature == 0:
        return torch.where(torch.arange(len(logits)) == logits.argmax(), logits, -math.inf)
    return logits / temperature
""",
    "top_k": """
def mine(logits, top_k: int = 40):
    ranked = sorted(logits.tolist(), reverse=True)
    logits[logits < ranked[min(top_k, len(ranked)) - 1]] = -math.inf
    return logits
""",
    "top_p": """
def mine(logits, top_p: float = 0.9):
    p, total = logits.softmax(-1), 0
    for last in sorted(p.tolist(), reverse=True):
        total += last
        if total >= top_p:
            break
    return logits.masked_fill(p < last, -math.inf)
""",
    "min_p": """
def mine(logits, min_p: float = 0.1):
    p = logits.softmax(-1)
    return logits.masked_fill(p < min_p * p.max(), -math.inf)
""",
    "mirostat": """
class Mine:
    def __init__(self, mirostat_tau: float = 5, mirostat_eta: float = 0.1):
        self.tau, self.eta, self.mu = mirostat_tau, mirostat_eta, 2 * mirostat_tau

    def __call__(self, logits):
        self.before = logits.softmax(-1)
        logits[(-self.before.log2() > self.mu) & (logits < logits.max())] = -math.inf
        self.after = logits.softmax(-1)
        return logits

    def accept(self, token):
        surprise = -math.log2(self.after[token] or self.before[token])
        self.mu -= self.eta * (surprise - self.tau)
""",
    "mirostat_1": """
class Mine:
    def __init__(self, mirostat_tau: float = 5, mirostat_eta: float = 0.1):
        self.tau, self.eta, self.mu = mirostat_tau, mirostat_eta, 2 * mirostat_tau

    def __call__(self, logits):
        self.before = logits.double().softmax(-1)
        p = [it for it in sorted(self.before.tolist(), reverse=True)[:100] if it > 0]
        t = [math.log((i + 1) / i) for i in range(1, len(p))]
        if t:
            z = sum(it * math.log(p[i] / p[i + 1]) for i, it in enumerate(t)) / sum(it * it for it in t)
            k = ((z - 1) * 2**self.mu / (1 - len(logits) ** (1 - z))) ** (1 / z)
            logits[logits.argsort(descending=True)[max(1, int(min(k, len(logits)))) :]] = -math.inf
        self.after = logits.softmax(-1)
        return logits

    def accept(self, token):
        self.mu -= self.eta * (-math.log2(self.after[token] or self.before[token]) - self.tau)
""",
    "top_n_sigma": """
def mine(logits, top_n_sigma: float = 1):
    sigma = logits[logits.isfinite()].std(correction=0)
    return logits.masked_fill(logits < logits.max() - top_n_sigma * sigma, -math.inf)
""",
}


def source(against, old="", new=""):
    """The right answer, with a mistake if `old` is replaced."""
    assert old in RIGHT[against]
    return HEAD + RIGHT[against].replace(old, new)


def stages_in(text, folder):
    (folder / "mine.py").write_text(text, encoding="utf-8")
    return load(folder / "mine.py")
