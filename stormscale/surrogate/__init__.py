"""Models that give the wind on WRF's grid from a track and station reports."""
