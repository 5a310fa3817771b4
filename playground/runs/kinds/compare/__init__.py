KINDS = {"compare": "Run several decoders side by side, and measure each."}
TABS = ["chat", "sampler", "beam", "denoise", "evaluate"]
