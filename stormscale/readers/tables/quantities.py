"""The quantities that tables hold: their units, their missing-value codes and what is possible."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

KNOT_MS = 1852 / 3600
NAUTICAL_MILE_KM = 1.852


_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_SIDES = str.maketrans({"n": "north", "e": "east", "s": "south", "w": "west"})
_COMPASS = {
    word: 22.5 * index
    for index, point in enumerate(_POINTS.split())
    for word in (point, point.translate(_SIDES))
}

# Cells that say that there is no value. Any other text is counted as unreadable.
BLANKS = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
CODES = re.compile(r"mm?|x|v|vrb|var|variable|calm|[/&*.-]+")
NUMERIC_CODES = (*range(-9999, -9995), -9991, -7999, -999.9, -999.5, -999, -99.9, -99.5, -99, 9999, 99999)


@dataclass(frozen=True)
class Quantity:
    """Possible values lie from `low` to `high`, in `unit`. Each of `alike` stands for that unit too.

    `others` are the units that people also use. One that `needs_unit` is too often in those to take ours for
    granted. A title that gives its unit calls it by a word of `topic`. `codes` mean "missing" although they
    are possible, and `words` stand for numbers. `hemispheres` are the letters of the positive and negative.
    """

    low: float
    high: float
    unit: str = ""
    others: tuple[str, ...] = ()
    topic: str = "(?!)"
    needs_unit: bool = False
    alike: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()
    words: Mapping[str, float] = field(default_factory=dict)
    hemispheres: str = ""


_WIND_TOPIC = r"wind|gust|\bunits?\b|calm|^\W*(?:note\W+)?(?:all )?(?:speed|value|data)|風速"
_speed = partial(Quantity, unit="m/s", others=("km/h", "knots", "mph"), topic=_WIND_TOPIC, needs_unit=True)
_pressure = partial(Quantity, unit="hPa", others=("Pa", "kPa", "inHg", "mmHg"), topic="pressure")
_temperature = partial(Quantity, unit="degC", others=("degF", "K"), topic="temp")
_distance = partial(Quantity, unit="km", others=("nmi", "mi"), topic="radi", needs_unit=True)
_WIND = _speed(0, 90, words={"calm": 0})
_GUST = _speed(0, 120, codes=(99, 99.9), words={"calm": 0})
_COMPONENT = _speed(-120, 120, codes=(99, 99.9, 99.99, -99.99))

QUANTITIES = {
    "air_pressure": _pressure(400, 1090),
    "air_temperature": _temperature(-90, 55),
    "dew_point_temperature": _temperature(-90, 38),
    "relative_humidity": Quantity(1.01, 103, "%", ("fraction",), "humid"),
    "vapour_pressure": _pressure(0.001, 70, topic="vapo"),
    "wind_speed": _WIND,
    "wind_speed_of_gust": _GUST,
    "wind_from_direction": Quantity(
        0, 360, "degrees", (), "direction", codes=(990, 999, 999.9), words=_COMPASS
    ),
    # CWA writes a trace of rain as T or -9.8.
    "precipitation_amount": Quantity(
        0, 400, "mm", ("in",), "rain|precip", alike=("mm/h", "kg m-2"), words={"t": 0, "-9.8": 0}
    ),
    "mean": _WIND,
    "peak": _GUST,
    "speed": _GUST,
    "u": _COMPONENT,
    "v": _COMPONENT,
    "number": Quantity(-math.inf, math.inf),
    "lat": Quantity(-90, 90, "degrees", hemispheres="ns"),
    "lon": Quantity(-180, 360, "degrees", hemispheres="ew"),
    "elevation_m": Quantity(-500, 9000, "m", ("ft",), "elev|altitude"),
    "height_m": Quantity(0.5, 1000, "m", ("ft",)),
    "roughness_m": Quantity(1e-5, 5, "m"),
    "pressure_hpa": _pressure(850, 1050, codes=(0,)),
    "max_wind_ms": _speed(1, 100, codes=(0,)),
    "radius_km": _distance(1, 2500, codes=(0,)),
    "rmw_km": _distance(1, 1000, codes=(0,)),
    "circle_km": _distance(0, 3000),
    "lead": Quantity(-999, 999, "h"),
    "year": Quantity(1840, 2200),
}
