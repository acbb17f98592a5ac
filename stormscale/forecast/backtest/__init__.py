"""Scoring forecast models on the end of a record."""
