"""What columns are called, and what the layouts of known loggers and services leave unsaid."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from stormscale.errors import InputError, suggestion

_WIND = "wind_speed windspeed ws wspd wspeed wind_spd spd wind_velocity 風速 风速"

# Our name for a column, and what others call it, as keys, the likeliest first.
_SPELLINGS = {
    "time": "timestamp time_stamp datetime date_time date_and_time iso_time obs_time valid_time ts "
    "local_time time_local 時間 时间 觀測時間",
    "date": "日期",
    "year": "yyyy yy yr season",
    "month": "mo",
    "day": "dd dy",
    "hour": "hh hr",
    "minute": "mn",
    "station": "station_id stno stn station_no station_number station_code site site_id 站號 站碼",
    "point": "point_id",
    "id": "",
    "name": "station_name storm_name 站名",
    "lat": "latitude 緯度",
    "lon": "longitude long lng 經度",
    "elevation_m": "elevation elev altitude alt 海拔高度",
    "storm": "storm_id typhoon cyclone",
    "member": "ensemble_member ensemble",
    "agency": "",
    "first_day": "start",
    "last_day": "end",
    "pressure_hpa": "central_pressure min_pressure pressure mslp pres",
    "max_wind_ms": "max_wind maximum_wind vmax wind wind_speed",
    "radius_km": "gale_radius radius",
    "air_pressure": "stn_pres station_pressure pressure pres 測站氣壓",
    "air_temperature": "temperature air_temp temp tx atmp 氣溫",
    "dew_point_temperature": "dew_point dewpoint td_dew_point td dewp 露點溫度",
    "relative_humidity": "humidity rh out_hum 相對溼度 相對濕度",
    "vapour_pressure": "vapor_pressure water_vapor_pressure",
    "wind_speed": f"{_WIND} mean speed wind",
    "wind_from_direction": "wind_direction winddirection wind_dir winddir wd wdir direction dir 風向",
    "precipitation_amount": "precipitation precp precip rainfall rain 降水量",
    "mean": f"mean_wind_speed mean_wind {_WIND} speed wind avg average",
    "peak": "peak_wind gust wind_gust windgust wind_speed_of_gust gst ws_gust hi_speed max 最大陣風",
    "speed": "",
    "u": "ux u_x eastward_wind",
    "v": "uy u_y northward_wind",
    "flag": "diag diag_sonic diag_csat qc",
}
SPELLINGS = {ours: (ours, *others.split()) for ours, others in _SPELLINGS.items()}

# Words that make a column the average, the peak or some other statistic of its quantity.
AVERAGES = frozenset({"avg", "ave", "average", "mean", "wvt", "wvc"})
PEAKS = frozenset({"max", "maximum", "gust", "peak", "hi", "high"})
OTHER_STATISTICS = frozenset(
    {
        "std",
        "sd",
        "stdev",
        "sigma",
        "min",
        "minimum",
        "low",
        "lower",
        "upper",
        "flag",
        "qc",
        "tmx",
        "chill",
        "run",
    }
    | {"dir", "direction", "time", "samp", "tx", "rate", "hour", "sea", "soil", "water", "in"}
)


def column_key(name: str) -> str:
    """One spelling for `WindSpeed`, `wind speed (m/s)` and `WIND_SPEED`."""
    plain = re.sub(r"[(\[].*?[)\]]", " ", unicodedata.normalize("NFKC", name))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d+m)", " ", plain)
    return "_".join(re.findall(r"[^\W_]+", words.casefold()))


def slug(name: str) -> str:
    """A storm's name in lower case with hyphens, which is also safe as a folder's."""
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))[:60]


@dataclass(frozen=True)
class Known:
    """A layout, recognised by a pattern in the lines down to its header.

    `time` names the columns that make up a time, if the usual names do not. `rows_above` and `rows_below`
    count the further rows of the header. An `unbroken` record is written without a pause, which tells
    the day from the month once it has passed a midnight. `stamps_start` says that a time is the start
    of its interval, not the end. `ignored` columns have a usual name, but a unit that cannot be known.
    `unit_line` finds the wind's unit in the lines above the header.
    """

    name: str
    signature: str = "(?!)"
    time: tuple[str, ...] = ()
    timezone: str | None = None
    wind_unit: str | None = None
    unit_line: str = "(?!)"
    averaging_s: float | None = None
    rows_above: int = 0
    rows_below: int = 0
    unbroken: bool = False
    stamps_start: bool = False
    ignored: tuple[str, ...] = ()


_NDBC_TIME = ("#YY", "YY", "YYYY", "MM", "DD", "hh", "mm")

_CALM = r"Calm threshold = [\d.,]+ (m/s|km/h|mph|knots)"

PLAIN = Known("table")
KNOWN = (
    Known("CWA CODiS", r"StnPres\W+SeaPres", timezone="Asia/Taipei", wind_unit="m/s", averaging_s=600),
    Known("NDBC", r"YY\s+MM\s+DD\s+hh", _NDBC_TIME, timezone="UTC", wind_unit="m/s"),
    Known("Campbell TOA5", r"\A\W*TOA5", rows_below=2, unbroken=True),
    Known(
        "Windographer",
        r"Time stamps indicate the beginning",
        unit_line=_CALM,
        unbroken=True,
        stamps_start=True,
    ),
    Known("Windographer", r"by Windographer", unit_line=_CALM, unbroken=True),
    Known(
        "Davis WeatherLink",
        r"Date\W+Time\W.*Speed\W+Dir\W+Run",
        rows_above=1,
        unbroken=True,
        ignored=("Rain",),
    ),
)


def recognise(head: str) -> Known:
    known = next((known for known in KNOWN if re.search(known.signature, head)), PLAIN)
    stated = re.search(known.unit_line, head)
    return replace(known, wind_unit=stated[1]) if stated else known


def check_columns(columns: Iterable[str], ours: Sequence[str], url: str) -> None:
    """Refuse a mapping from a name that is not ours, as when its two sides are swapped."""
    if unknown := next((name for name in columns if name not in ours), None):
        raise InputError(
            f"{url}: `columns` maps our names to the file's, and {unknown} is not ours. "
            + suggestion(unknown, ours)
        )
