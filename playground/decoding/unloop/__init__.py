"""Ending a loop: the same text is written again under stronger and stronger knobs against repetition."""
