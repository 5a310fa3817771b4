KINDS = {"text": "Measure how surprising a given text is, or where two models differ on it."}
TABS = ["chat", "sampler", "evaluate"]  # links from earlier releases name the first two
