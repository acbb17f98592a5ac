"""Lists of places and storms, and stations' reports."""
