"""The columns of a track, and what the parsers of all formats share.

A parser returns a frame of `id`, `time`, `lat`, `lon` and `line`, with whichever of `name`, `year`, `member`,
`agency`, `issued` and the other measures its format has, in our units. Where storms can share an `id`,
a `key` tells them apart.
"""

import logging
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from stormscale.errors import InputError, listing
from stormscale.readers.tables.quantities import QUANTITIES
from stormscale.tracks.series import Mask, Numbers

log = logging.getLogger(__name__)

# Arrays by name. In a short track, a DataFrame would cost more than all the work on it.
type Columns = dict[str, Any]

MEASURES = ["lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km", "rmw_km", "circle_km"]
COLUMNS = ["storm", "member", "time", *MEASURES[:5], "agency", *MEASURES[5:], "issued", "year"]


def map_distinct(values: Any, function: Callable[[Any], Any], dtype: Any = "str") -> Any:
    """An array of `function` of each cell. Cells repeat, so it is called once for each distinct one."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.array([*map(function, distinct.tolist())], dtype).take(codes)


def mean_reach(quadrants: Iterable[ArrayLike]) -> Numbers:
    """The mean radius over the quadrants that have gales at all."""
    radii = np.array(list(quadrants), float)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(radii > 0, radii, 0).sum(axis=0) / (radii > 0).sum(axis=0))


def american_agency(basin: str) -> str:
    """Which of the two centres that give 1-minute winds warns for a basin, or for an id such as WP252025."""
    return "NHC" if basin[:2].upper() in ("AL", "NA", "EP", "CP") else "JTWC"


def without_damaged(fixes: pd.DataFrame, bad: Mask, url: str, cause: str) -> pd.DataFrame:
    """Bad lines do not stop a file of many tracks from being used. In a lone track they are an error."""
    if not bad.any():
        return fixes
    sound, lines = fixes[~bad], fixes["line"][bad]
    if len(sound.filter(["id", "member"]).drop_duplicates()) < 2:
        raise InputError(f"{url}, line {lines.iloc[0]}: {cause}. Correct or remove it.")
    log.warning("%s, line %s: left out, since %s.", url, listing(lines, 10), cause)
    return sound


def impossible(values: ArrayLike, ours: str) -> Mask:
    """The values that no storm has, and the positions that are missing."""
    numbers, quantity = np.asarray(values, float), QUANTITIES[ours]
    # HURDAT2 counts longitude westward past 180.
    bad = (numbers < quantity.low - 180 * (ours == "lon")) | (numbers > quantity.high)
    return bad | np.isnan(numbers) if ours in ("lat", "lon") else bad
