"""Tuning and fitting the surrogates."""
