"""The stages of a run: what each reads, what it writes, and how its work splits into tasks."""
