"""The quantities that tables hold: their units, their missing-value codes and what is possible."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

KNOT_MS = 1852 / 3600
NAUTICAL_MILE_KM = 1.852


class Unit(NamedTuple):
    """Ours = theirs × scale + offset."""

    name: str
    scale: float = 1.0
    offset: float = 0.0


def unit_key(text: str) -> str:
    """One spelling for `m/s`, `[m s-1]` and `M/S`."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("per", "")
    return re.sub(r"degrees?|deg|[\s/()\[\]_.*^·°º-]|(?<=[-−])1|−", "", plain)


def _spelled(*units: tuple[Unit, str]) -> dict[str, Unit]:
    """Units by the keys of their spellings. The first is ours."""
    return {unit_key(spelling): unit for unit, others in units for spelling in (unit.name, *others.split())}


SPEED = _spelled(
    (Unit("m/s"), "mps m/sec metres/second meters/second metre/second meter/second"),
    (Unit("km/h", 1 / 3.6), "kph kmph km/hr kilometres/hour kilometers/hour"),
    (Unit("knots", KNOT_MS), "knot kn kt kts"),
    (Unit("mph", 0.44704), "mi/h miles/hour"),
    (Unit("ft/s", 0.3048), "fps"),
)
PRESSURE = _spelled(
    (Unit("hPa"), "mb mbar millibar millibars"),
    (Unit("Pa", 0.01), ""),
    (Unit("kPa", 10), ""),
    (Unit("inHg", 33.8639), ""),
    (Unit("mmHg", 1.33322), ""),
)
TEMPERATURE = _spelled(
    (Unit("degC"), "celsius celcius"),
    (Unit("degF", 5 / 9, -160 / 9), "fahrenheit"),
    (Unit("K", 1, -273.15), "kelvin"),
)
LENGTH = _spelled(
    (Unit("km"), ""), (Unit("nmi", NAUTICAL_MILE_KM), "nm nmile"), (Unit("mi", 1.609344), "miles")
)
COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"

# Cells that say that there is no value. Any other text is counted as unreadable.
BLANKS = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
CODES = re.compile(r"mm?|x|v|vrb|var|variable|calm|[/&*.-]+")
NUMERIC_CODES = (
    -9999,
    -9998,
    -9997,
    -9996,
    -9991,
    -7999,
    -999.9,
    -999.5,
    -999,
    -99.9,
    -99.5,
    -99,
    9999,
    99999,
)


@dataclass(frozen=True)
class Quantity:
    """Possible values lie from `low` to `high`, in the first of `units`.

    `codes` mean "missing" although they are possible, and `words` stand for numbers.
    """

    low: float
    high: float
    units: Mapping[str, Unit] = field(default_factory=dict)
    codes: tuple[float, ...] = ()
    words: Mapping[str, float] = field(default_factory=dict)


_WIND = Quantity(0, 90, SPEED, words={"calm": 0})
_GUST = Quantity(0, 120, SPEED, codes=(99, 99.9), words={"calm": 0})
_COMPONENT = Quantity(-120, 120, SPEED, codes=(99, 99.9, 99.99, -99.99))

QUANTITIES = {
    "air_pressure": Quantity(400, 1090, PRESSURE),
    "air_temperature": Quantity(-90, 55, TEMPERATURE),
    "dew_point_temperature": Quantity(-90, 38, TEMPERATURE),
    "relative_humidity": Quantity(
        1.01, 103, _spelled((Unit("%"), "percent pct"), (Unit("fraction", 100), ""))
    ),
    "vapour_pressure": Quantity(0.001, 70, PRESSURE),
    "wind_speed": _WIND,
    "wind_from_direction": Quantity(
        0,
        360,
        _spelled((Unit("degrees"), "degT true 360degree"), (Unit("rad", math.degrees(1)), "radians")),
        codes=(990, 999, 999.9),
        words={point.lower(): 22.5 * index for index, point in enumerate(COMPASS.split())},
    ),
    # CWA writes a trace of rain as T or -9.8.
    "precipitation_amount": Quantity(
        0, 400, _spelled((Unit("mm"), "mm/h"), (Unit("in", 25.4), "inch inches")), words={"t": 0, "-9.8": 0}
    ),
    "mean": _WIND,
    "peak": _GUST,
    "speed": _GUST,
    "u": _COMPONENT,
    "v": _COMPONENT,
    "number": Quantity(-math.inf, math.inf),
    "lat": Quantity(-90, 90, _spelled((Unit("degrees"), "N north"), (Unit("S", -1), "south"))),
    "lon": Quantity(-180, 360, _spelled((Unit("degrees"), "E east"), (Unit("W", -1), "west"))),
    "elevation_m": Quantity(-500, 9000, _spelled((Unit("m"), "metres meters"), (Unit("ft", 0.3048), "feet"))),
    "pressure_hpa": Quantity(850, 1050, PRESSURE, codes=(0,)),
    "max_wind_ms": Quantity(1, 100, SPEED, codes=(0,)),
    "radius_km": Quantity(1, 2500, LENGTH, codes=(0,)),
    "year": Quantity(1840, 2200),
}

UNIT_KEYS = frozenset(
    key for ours in QUANTITIES.keys() - {"lat", "lon"} for key in QUANTITIES[ours].units
) - {""}
