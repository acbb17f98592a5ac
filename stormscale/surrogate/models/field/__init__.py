"""The model `field`: networks that follow the track, corrected by the stations, with an interval."""
