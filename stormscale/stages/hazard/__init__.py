"""Return levels from a catalogue of storms."""
