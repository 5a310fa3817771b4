KINDS = {"text": "Measure how surprising a given text is."}
TABS = ["chat", "sampler", "evaluate"]  # links from earlier releases name the first two
