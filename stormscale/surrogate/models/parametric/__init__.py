"""A textbook vortex, fitted at each cell."""
