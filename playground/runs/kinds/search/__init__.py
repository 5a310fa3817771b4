KINDS = {"search": "Find the likeliest whole texts exactly, or run a decoder of your own."}
TABS = ["beam"]
