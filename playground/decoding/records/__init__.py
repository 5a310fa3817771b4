"""What several kinds write down: plain typed records, with no tensor in them and never the whole vocabulary.

Their field names are trace format 1, which users have stored. Add fields with defaults; do not rename or remove any.
"""
