KINDS = {"sample": "Write text one drawn token at a time."}
TABS = ["chat", "sampler", "evaluate"]  # a reply that is opened on Evaluate has a link too
