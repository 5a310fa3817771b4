"""Scoring: how a model shares its probability among given candidates."""
