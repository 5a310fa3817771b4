KINDS = {"prevent": "Find the top-k, top-p and min-p that would have removed a token of a sampled text."}
TABS = ["evaluate"]
