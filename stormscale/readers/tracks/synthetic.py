"""STORM's catalogues of synthetic storms (Bloemendaal et al. 2020), which have no header."""

import io
import logging
import re

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.readers.tracks.columns import map_distinct, without_damaged

log = logging.getLogger(__name__)

# Thirteen numbers, to which some copies add a date as the third cell.
STORM = re.compile(
    r"\s*(?: *[-+\d.e]+ *,){2}(?P<date> *\d{4}-[\d: T-]+,)?(?: *[-+\d.e]+ *,){10} *[-+\d.e]+ *(?:[\r\n]|$)"
)
_COLUMNS = ["year", "month", "number", "step", "basin", "lat", "lon", "pressure_hpa", "max_wind_ms", "rmw_km"]
_BASINS = ("EP", "NA", "NI", "SI", "SP", "WP")


def parse_storm(text: str, url: str, first_year: int) -> pd.DataFrame:
    """Years count from `first_year`. Without dates, each storm begins on the first of its month in 2001."""
    log.debug("%s: it is read in STORM's format, with 10-minute winds in m/s.", url)
    dated = bool((start := STORM.match(text)) and start["date"])
    names = [*_COLUMNS[:2], *["date"] * dated, *_COLUMNS[2:], "category", "landfall", "distance"]
    try:
        cells = pd.read_csv(io.StringIO(text), names=names, skip_blank_lines=False, low_memory=False)
    except pd.errors.ParserError as error:
        raise InputError(f"{url} is not in STORM's format throughout: {error}") from None
    cells = cells.dropna(how="all")
    fixes = cells[_COLUMNS].apply(pd.to_numeric, errors="coerce")
    year, month, number, step, basin = fixes[_COLUMNS[:5]].fillna(0).to_numpy(np.int64).T
    key = (year * 1000 + number) * 6 + basin
    month = pd.Series(month).groupby(key).transform("first").to_numpy()
    times = np.datetime64("2001-01") + (month - 1).astype("m8[M]") + step * np.timedelta64(3, "h")
    bad = fixes.isna().any(axis=1) | cells["distance"].isna() | ~fixes["basin"].isin(range(len(_BASINS)))
    fixes = fixes[_COLUMNS[5:]].assign(
        id=map_distinct(number * 6 + basin, lambda n: f"{_BASINS[n % 6]}-{n // 6}"),
        key=key,
        lon=fixes["lon"] % 360,
        year=year + first_year,
        time=pd.to_datetime(cells["date"], format="ISO8601", errors="coerce") if dated else times,
        agency="STORM",
        line=fixes.index + 1,
    )
    return without_damaged(fixes, (bad | fixes["time"].isna()).to_numpy(), url, "it is not in STORM's format")
