"""Storm tracks: their hourly values, their agencies, and the WRF runs that they belong to."""
