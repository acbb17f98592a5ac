"""How the reports of stations correct an estimate of the wind."""
