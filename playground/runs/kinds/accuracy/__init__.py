KINDS = {"accuracy": "Ask questions with known answers, and count how many each decoder gets right."}
TABS = ["evaluate"]
