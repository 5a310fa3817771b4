"""OpenAI's API, on the page's own port.

dialects.py puts what a client posts under our names, bodies.py makes a request of each prompt, and routes.py runs those
in the page's queue. replies.py writes the runs in OpenAI's shapes, with logprobs.py for their tokens, and errors.py
writes a refusal.
"""
