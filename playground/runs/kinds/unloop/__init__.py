KINDS = {"unloop": "Find the weakest penalty, DRY and n-gram block that end a sampled text's loop."}
TABS = ["chat", "sampler"]
