"""Agencies average the wind over different periods, and measure the radius to different speeds."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing

log = logging.getLogger(__name__)


class Practice(NamedTuple):
    """The wind is a mean over `minutes`; the radius reaches to `gale_knots`, or is not published."""

    minutes: float
    gale_knots: float | None

    @property
    def to_ten_minutes(self) -> float:
        """0.93 for a 1-minute mean, the WMO's factor at sea, and a power law from there to 10 minutes."""
        return float(0.93 ** np.log10(10 / self.minutes))


# CWA is absent on purpose: its radii are half of JMA's at the same speed, which no formula explains.
PRACTICES = {
    "JMA": Practice(10, 30),
    "KMA": Practice(10, 30),
    "JTWC": Practice(1, 34),
    "NHC": Practice(1, 34),
    "CMA": Practice(2, None),
    "HKO": Practice(10, None),
    "BOM": Practice(10, 34),
    "REUNION": Practice(10, 34),
    "FMS": Practice(10, None),
    "IMD": Practice(3, None),
}


def convert(tracks: pd.DataFrame, agency: str) -> pd.DataFrame:
    """Tracks as `agency` would have given them. Those that name none are taken to be its own."""
    parts = [_convert(rows, str(source), agency) for source, rows in tracks.groupby("agency")]
    return pd.concat(parts).sort_index().assign(agency=agency)


def _convert(rows: pd.DataFrame, source: str, target: str) -> pd.DataFrame:
    """The radius follows V ∝ 1/√r outside the core, so it scales with the square of the gale's speed."""
    storms = listing(rows["storm"].unique(), 3)
    if source == target:
        return rows
    if not source:
        log.warning(
            "The track of %s names no agency, and is taken to be %s's. If not, add an `agency` column.",
            storms,
            target,
        )
        return rows
    if not target:
        raise InputError(
            f"The track of {storms} is {source}'s, and cannot be converted, as the training tracks name no "
            "agency. Use a table made as they were, or set `agency` under [storms] and train again."
        )
    if unknown := next((name for name in (source, target) if name not in PRACTICES), None):
        raise InputError(
            f"The track of {storms} is {source}'s and the training tracks are {target}'s, and there is no "
            f"conversion for {unknown}. Use a track by {target}."
        )
    theirs, ours = PRACTICES[source], PRACTICES[target]
    wind = theirs.to_ten_minutes / ours.to_ten_minutes
    radius = (
        (wind * theirs.gale_knots / ours.gale_knots) ** 2 if theirs.gale_knots and ours.gale_knots else np.nan
    )
    log.warning(
        "The track of %s was converted from %s's practice to %s's: wind × %.2f, radius %s. "
        "The agencies' own estimates can differ by more.",
        *(storms, source, target, wind, "estimated" if np.isnan(radius) else f"× {radius:.2f}"),
    )
    return rows.assign(max_wind_ms=rows["max_wind_ms"] * wind, radius_km=rows["radius_km"] * radius)
