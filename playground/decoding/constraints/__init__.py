"""Constraints: a regular expression, a list of choices, a JSON Schema or a grammar that the new text must match.

rule.py writes each of the four as a grammar, and trial.py tries that in a process of its own. matcher.py has llguidance
say which tokens may come next, and constraint.py is what a run asks. `stages/constraint.py` removes the other tokens.
judge.py says whether a finished text is valid. A JSON Schema is read by schema.py, and respelt by masking.py.
"""
