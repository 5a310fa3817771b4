KINDS = {"distribution": "Explain one next-token distribution, before and after the knobs."}
TABS = ["chat", "sampler"]
