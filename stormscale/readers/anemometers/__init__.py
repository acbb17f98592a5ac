"""Anemometer records, whole or as a logger writes them."""
