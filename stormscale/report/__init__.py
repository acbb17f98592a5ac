"""Figures and the HTML page, made from stored results alone."""
