KINDS = {"weigh": "Show how a constraint bends the probabilities of whole texts: masking against conditioning."}
TABS = ["sampler"]
