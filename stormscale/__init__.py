"""Typhoon wind: WRF to Zarr, grid-wide surrogates, and short-term forecasts with warnings."""

from stormscale.api.exports import DamagedError, InputError, __all__, __dir__, __getattr__  # noqa: F401
