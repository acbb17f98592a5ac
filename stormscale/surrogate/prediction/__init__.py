"""From a track to the wind at the places asked for, and its statistics."""
