KINDS = {"response": "Explain another server's reply, given as tokens. `open` reads them from its JSON."}
TABS = ["evaluate"]
