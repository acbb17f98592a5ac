"""The surrogate models: a folder for each, and a line in `registry`."""
