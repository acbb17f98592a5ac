"""The forecast models."""
