KINDS = {"score": "Share out probability among candidate answers."}
TABS = ["chat", "sampler", "evaluate"]  # links from earlier releases name the first two
