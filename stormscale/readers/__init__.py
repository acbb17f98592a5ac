"""Users' files in, canonical objects out."""
