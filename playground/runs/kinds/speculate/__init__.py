KINDS = {"speculate": "Let a cheap draft guess ahead, and check its guesses."}
TABS = ["speculate"]
