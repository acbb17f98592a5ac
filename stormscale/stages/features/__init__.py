"""What a surrogate may see of each storm, and the wind that WRF gave."""
