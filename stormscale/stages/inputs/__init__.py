"""The tracks, stations and reports that a pipeline file names."""
