"""One folder for each kind of request: its fields, job, trace and figures. `runs/registry.py` finds them."""
