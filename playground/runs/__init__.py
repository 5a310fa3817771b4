"""A request goes in and a trace comes out. `service/run.py` is the place to start reading."""
