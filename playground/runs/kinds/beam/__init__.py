KINDS = {"beam": "Search for the likeliest text."}
TABS = ["beam", "evaluate"]  # a reply that is opened on Evaluate has a link too
