KINDS = {"tally": "Denoise many times, and hold the texts against the true ones."}
TABS = ["denoise"]
