"""Projections, rotation, interpolation and the parametric vortex."""
