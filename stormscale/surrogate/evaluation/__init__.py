"""How close the models come to WRF and to stations."""
