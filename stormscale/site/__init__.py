"""From the grid-scale wind to what an anemometer reads, when it does so, and how often."""
