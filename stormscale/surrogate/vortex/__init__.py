"""The wind without a WRF archive: a published vortex over flat land and sea."""
