"""The only place that starts Ray or picks a Dask scheduler."""
