KINDS = {"weigh": "Show how a constraint bends the odds of whole texts: masking against conditioning."}
TABS = ["sampler"]
