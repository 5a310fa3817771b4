KINDS = {"detect": "Look for a watermark in a text."}
TABS = ["sampler", "evaluate"]  # links from earlier releases name the first
