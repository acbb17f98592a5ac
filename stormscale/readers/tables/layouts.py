"""What columns are called, and what else their names say."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from stormscale.errors import InputError, suggestion
from stormscale.readers.tables import limits
from stormscale.readers.tables.units import SHORT_FORMS, is_unit, unit_key

# Our name for a column, and what others call it, as keys, the likeliest first.
_SPELLINGS = {
    "time": "timestamp time_stamp datetime date_time date_and_time iso_time obs_time valid_time ts "
    "local_time time_local time_of_day hhmm 時間 时间 觀測時間",
    "date": "日期",
    "year": "yyyy yy yr season",
    "month": "mo",
    "day": "dd dy",
    "hour": "hh hr",
    "minute": "mn",
    "second": "sec ss",
    "timezone": "time_zone tz utc_offset",
    "issued": "init_time issue_time base_time forecast_reference_time",
    "lead": "lead_time lead_hours lead_h tau forecast_hour fhr",
    "station": "station_id stno stn station_no station_number station_code site site_id 站號 站碼",
    "point": "point_id",
    "name": "station_name storm_name 站名",
    "lat": "latitude 緯度",
    "lon": "longitude long lng 經度",
    "elevation_m": "elevation elev altitude alt 海拔高度",
    "storm": "typhoon cyclone",
    "storm_id": "track_id sid atcf_id cyclone_id typhoon_id tc_id storm_number",
    "member": "ensemble_member ensemble sample",
    "first_day": "start",
    "last_day": "end",
    "pressure_hpa": "central_pressure min_pressure minimum_pressure minimum_sea_level_pressure "
    "min_pres pressure mslp slp pmin pres",
    "max_wind_ms": "max_wind maximum_wind max_wind_speed maximum_wind_speed max_sustained_wind "
    "maximum_sustained_wind_speed vmax wind wind_speed",
    "radius_km": "gale_radius radius",
    "rmw_km": "rmw rmax radius_of_maximum_wind radius_of_maximum_winds radius_max_wind",
    "circle_km": "circle probability_circle forecast_circle",
    "height_m": "height sensor_height anemometer_height",
    "roughness_m": "roughness roughness_length z0",
    "air_pressure": "stn_pres station_pressure pressure pres 測站氣壓",
    "air_temperature": "temperature air_temp air_tc temp tx atmp 氣溫",
    "dew_point_temperature": "dew_point dewpoint td_dew_point td dewp 露點溫度",
    "relative_humidity": "humidity rh out_hum 相對溼度 相對濕度",
    "vapour_pressure": "vapor_pressure water_vapor_pressure",
    "wind_from_direction": "wind_direction winddirection wind_dir winddir wd wdir direction dir 風向",
    "precipitation_amount": "precipitation precp precip rainfall rain 降水量",
    "u": "ux u_x eastward_wind",
    "v": "uy u_y northward_wind",
    "flag": "diag diag_sonic diag_csat qc qc_flag quality_flag",
}
SPELLINGS = {ours: (ours, *others.split()) for ours, others in _SPELLINGS.items()}

ZONE_IN_NAME = re.compile(r"(?<![a-z])(?:utc|gmt)(?:\s*[+-]\d\d?(?:[:.]?\d\d?)?)?(?![a-z])", re.IGNORECASE)

# Remarks that are known to be no unit: a height, a period, a number, a statistic, a place or a datum.
_NO_UNIT = re.compile(
    r"(?:(?:[1-9][\d.]*[- ]?(?:m|s|sec|seconds?|min|minutes?|h|hr|hours?)?|avg|average|mean|max|hourly|total"
    r"|out|outside|outdoor|air|station|from|at|over"
    r"|wgs ?84|twd ?97|a?msl|a\.?[sg]\.?l\.?|epsg:4326)(?:[ ,]+|$))+",
    re.IGNORECASE,
)
# As a name's last word these are more often a boom's side or a label, unless it is of such a quantity.
_SHORT_UNITS = {"c": "temp|dew", "f": "temp|dew", "k": "temp|dew", "in": "rain|prec|pres", "t": "(?!)"}
_SHORT_UNITS |= {"m": "elev|alt|height|rough|z0|radius", "rad": "dir|wd|lat|lon", "dd": "lat|lon"}


class Column(NamedTuple):
    """What a header says of a column: its name as a key without the unit, its unit, and any other words.

    A remark that may be a unit which we do not know is kept as the unit, so that it is refused.
    """

    key: str
    unit: str
    remarks: str = ""


@lru_cache(maxsize=limits.COLUMNS)
def describe(name: str) -> Column:
    """From `WS (m/s)`, `wind_kmh`, `speed_m_s` or `Gust (80 m, kt)`."""
    plain = ZONE_IN_NAME.sub(" ", unicodedata.normalize("NFKC", name))
    inside = re.findall(r"[(\[]([^)\]]+)[)\]]", plain)
    remarks = [part.strip() for text in inside for part in re.split(r", |[;@]| at ", text) if part.strip()]
    possible = [remark for remark in remarks if not _NO_UNIT.fullmatch(remark)]
    key, suffix = _without_unit(column_key(plain).split("_"))
    unit = next(filter(is_unit, possible), suffix)
    others = column_key(" ".join(remark for remark in remarks if remark != unit))
    return Column(key, unit or "".join(possible[-1:]), others)


def _without_unit(words: list[str]) -> tuple[str, str]:
    """The other words, and the last unit among them."""
    for end in range(len(words), 1, -1):
        for start in range(max(end - 3, 1), end):
            written = "".join(words[start:end]).removesuffix("1" * (end - start > 2))
            unit = "degrees" if re.fullmatch("deg|degrees?", written) else SHORT_FORMS.get(unit_key(written))
            before = "_".join(words[:start])
            number = written.isdigit() or (written == "m" and words[start - 1].isdigit())
            if unit and not number and re.search(_SHORT_UNITS.get(written, ""), before):
                before, tenths = re.subn(r"_(0_1|tenths(_of)?)$", "", before)
                return "_".join([before.removesuffix("_in"), *words[end:]]), "0.1 " * tenths + unit
    return "_".join(words), ""


@lru_cache(maxsize=limits.COLUMNS)
def column_key(name: str) -> str:
    """One spelling for `WindSpeed`, `wind speed (m/s)` and `WIND_SPEED`."""
    plain = re.sub(r"[(\[].*?[)\]]", " ", unicodedata.normalize("NFKC", name))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d+m)", " ", plain)
    return "_".join(re.findall(r"[^\W_]+", words.casefold()))


def slug(name: str) -> str:
    """A storm's name in lower case with hyphens, which is also safe as a folder's."""
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))[:60]


def check_columns(columns: Iterable[str], ours: Sequence[str], url: str) -> None:
    """Refuse a mapping from a name that is not ours, as when its two sides are swapped."""
    if unknown := next((name for name in columns if name not in ours), None):
        raise InputError(
            f"{url}: `columns` maps our names to the file's, and {unknown} is not ours. "
            + suggestion(unknown, ours)
        )
