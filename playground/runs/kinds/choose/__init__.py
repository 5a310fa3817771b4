KINDS = {"choose": "Pick one of several texts, by likelihood, a vote or agreement."}
TABS = ["evaluate"]
