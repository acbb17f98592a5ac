"""Which of WRF's variables become which of CF's."""

from typing import NamedTuple


class Surface(NamedTuple):
    """A field that is copied as it is, under its CF standard name."""

    source: str
    units: str
    long_name: str


POSITIONS = {"XLAT": "XLONG", "XLAT_M": "XLONG_M"}
WIND = "U10", "V10"
WIND_NAMES = "eastward_wind", "northward_wind"

WEATHER = {
    "air_temperature": Surface("T2", "K", "air temperature at 2 m"),
    "humidity_mixing_ratio": Surface("Q2", "kg kg-1", "water vapour mixing ratio at 2 m"),
    "surface_air_pressure": Surface("PSFC", "Pa", "air pressure at the ground"),
}

# These change only where a nest moves.
GROUND = {
    "surface_altitude": Surface("HGT", "m", "terrain height"),
    "land_binary_mask": Surface("LANDMASK", "1", "1 on land and 0 on water"),
}

# Accumulated since the cycle began, but for what has tipped into the buckets that I_RAINC and I_RAINNC count.
RAIN = "RAINC", "RAINNC", "RAINSH"
BUCKETS = {"RAINC": "I_RAINC", "RAINNC": "I_RAINNC"}

# A file that states other units for these is converted.
UNITS = {
    **dict.fromkeys((*WIND, "U", "V"), "m s-1"),
    **dict.fromkeys(RAIN, "mm"),
    **{field.source: field.units for field in (*WEATHER.values(), GROUND["surface_altitude"])},
}

SOURCES = (
    *POSITIONS,
    *WIND,
    *(field.source for field in (WEATHER | GROUND).values()),
    *RAIN,
    *BUCKETS.values(),
)
