"""The storm that a WRF run itself holds, which may differ from the real one in path, strength and size."""
