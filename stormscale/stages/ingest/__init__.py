"""One Zarr store for each storm."""
