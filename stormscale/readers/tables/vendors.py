"""What the files of known loggers and services leave unsaid. A further one is a further entry."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vendor:
    """A layout, recognised by a pattern in the lines above its first row of data.

    `header` says what each line of the header holds, and `first_line` where it begins if that is fixed.
    `columns` maps our names to the file's, and `units` the file's names to their units. `ignored` columns
    have a usual name, but a unit that cannot be known. An `unbroken` record is written without a pause, which
    tells the day from the month once it has passed a midnight. `stamps_start` says that a time is the start
    of its interval, not the end. `rain` is as in the settings of observations.
    """

    name: str
    signature: str = "(?!)"
    header: tuple[str, ...] = ("names",)
    first_line: int | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    timezone: str | None = None
    wind_unit: str | None = None
    averaging_s: float | None = None
    unbroken: bool = False
    stamps_start: bool = False
    rain: str | None = None


PLAIN = Vendor("a plain table")
VENDORS = (
    Vendor("CWA CODiS", r"StnPres\W+SeaPres", timezone="Asia/Taipei", wind_unit="m/s", averaging_s=600),
    Vendor("NDBC", r"YY\s+MM\s+DD\s+hh", timezone="UTC", wind_unit="m/s"),
    Vendor("Campbell TOA5", r"\A\W*TOA5", ("names", "units", "statistics"), first_line=2, unbroken=True),
    Vendor("Windographer", r"Time stamps indicate the beginning", unbroken=True, stamps_start=True),
    Vendor("Windographer", r"by Windographer", unbroken=True),
    Vendor(
        "Davis WeatherLink",
        r"Date\W+Time\W.*Speed\W+Dir\W+Run",
        ("prefixes", "names"),
        unbroken=True,
        ignored=("Rain",),
    ),
    Vendor(
        "METAR from the Iowa Environmental Mesonet",
        r"\bvalid\b.*\b(sknt|p01[mi])\b",
        columns={"time": "valid", "mean": "sknt", "wind_speed": "sknt", "wind_from_direction": "drct"}
        | {"air_temperature": "tmpf", "dew_point_temperature": "dwpf", "relative_humidity": "relh"},
        units={"sknt": "kt", "gust": "kt", "tmpf": "degF", "dwpf": "degF", "p01m": "mm", "p01i": "in"},
        ignored=("peak_wind_gust",),
        rain="running",
    ),
)


def recognise(head: str) -> Vendor:
    return next((vendor for vendor in VENDORS if re.search(vendor.signature, head)), PLAIN)
