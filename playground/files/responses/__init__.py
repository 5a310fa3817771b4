"""Opens what another server answered, with no model.

messages.py splits a file or an event stream into JSON values, and retries.py finds where a second try begins. shapes.py
finds the replies in each server's layout, tokens.py reads their log-probabilities, and opening.py makes the trace.
"""
