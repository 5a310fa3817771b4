"""The steps between a model's logits and the draw: one file for each, with its knobs, its maths and its reason.

Start with stage.py, then temperature.py and top_p.py. Requests get their fields from these files, and opening a trace
must not need torch, so a file here uses a tensor's methods, and imports torch or a kernel only inside a function.
"""
