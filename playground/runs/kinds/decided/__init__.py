KINDS = {"decided": "Find the token of a sampled reply at which its answer was decided."}
TABS = ["chat", "sampler"]
