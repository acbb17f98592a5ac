"""Agencies rate a storm's wind on different scales, and measure its radius to different speeds."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from stormscale.errors import InputError, listing
from stormscale.tracks.series import Numbers

log = logging.getLogger(__name__)

# The wind in m/s at each Dvorak number from 2.0 to 8.0: over one minute (Dvorak 1984) and over ten, as JMA
# rates it, with its pressure (Koba et al. 1990). All are transcribed from secondary sources.
DVORAK = np.array([30, 35, 45, 55, 65, 77, 90, 102, 115, 127, 140, 155, 170]) * 1852 / 3600
KOBA = np.array([36, 43, 50, 57, 64, 71, 78, 85, 93, 100, 107, 115, 122]) * 1852 / 3600
KOBA_HPA = np.array([998, 993, 987, 981, 973, 965, 956, 947, 937, 926, 914, 901, 888])

# A typhoon's wind over Koba's for its pressure, as the median of its fixes. These bounds hold 95% of JMA's
# typhoons since 1990, and 98% of the Atlantic's hurricanes, which that table fits less well.
USUAL_RATIOS = {"northwest Pacific": (0.84, 1.10), "elsewhere": (0.70, 1.65)}
TYPHOON_MS = 33


class Practice(NamedTuple):
    """The wind is a mean over `minutes`; the radius reaches to `gale_knots`, or is not published.

    `koba` says that the agency turns Dvorak numbers into winds by Koba's table.
    """

    minutes: float
    gale_knots: float | None
    koba: bool = False

    @property
    def to_ten_minutes(self) -> float:
        """0.93 for a 1-minute mean, the WMO's factor at sea, and a power law from there to 10 minutes."""
        return float(0.93 ** np.log10(10 / self.minutes))


# CWA is absent on purpose: its radii are half of JMA's at the same speed, which no formula explains.
PRACTICES = {
    "JMA": Practice(10, 30, koba=True),
    "KMA": Practice(10, 30, koba=True),
    "JTWC": Practice(1, 34),
    "NHC": Practice(1, 34),
    "CMA": Practice(2, None),
    "HKO": Practice(10, None),
    "BOM": Practice(10, 34),
    "REUNION": Practice(10, 34),
    "FMS": Practice(10, None),
    "METSERVICE": Practice(10, None),
    "IMD": Practice(3, None),
    "ECMWF": Practice(10, 35),
    "STORM": Practice(10, None),
    "WMO": Practice(10, 30),
}
_SYNONYMS = {"TOKYO": "JMA", "RSMC TOKYO": "JMA", "RJTD": "JMA", "CWB": "CWA", "USA": "JTWC", "NADI": "FMS"}
_SYNONYMS |= {"NEWDELHI": "IMD", "WELLINGTON": "METSERVICE"}
_SYNONYMS |= dict.fromkeys(("HURDAT_ATL", "HURDAT_EPA", "CPHC", "ATCF"), "NHC")


def agency_name(text: str) -> str:
    """One name for `jma`, `RSMC Tokyo` and IBTrACS's `tokyo`."""
    name = text.strip().upper()
    return _SYNONYMS.get(name, name)


def in_northwest_pacific(fixes: pd.DataFrame) -> bool:
    lat, lon = fixes["lat"].to_numpy(), fixes["lon"].to_numpy()
    return bool(np.mean((lat > 0) & (lon >= 100)) > 0.5)


def convert(tracks: pd.DataFrame, agency: str) -> pd.DataFrame:
    """Tracks as `agency` would have given them. Those that name none are taken to be its own.

    Training tracks that name no agency, for which `agency` is "", are taken to be on JMA's scale.
    """
    codes, sources = pd.factorize(tracks["agency"])
    wind, radius = (tracks[name].to_numpy(float, copy=True) for name in ("max_wind_ms", "radius_km"))
    for code, source in enumerate(sources):
        if source != (target := agency_name(agency)):
            rows = codes == code
            wind[rows], radius[rows] = _convert(tracks[rows], source, target)
    return tracks.assign(max_wind_ms=wind, radius_km=radius, agency=agency)


def convert_wind(wind_ms: Numbers, theirs: Practice, ours: Practice) -> Numbers:
    """Through the Dvorak number where both tables are known, and else by the averaging periods."""
    if not _by_strength(theirs, ours):
        return wind_ms * theirs.to_ten_minutes / ours.to_ten_minutes
    given, wanted = (KOBA, DVORAK) if theirs.koba else (DVORAK, KOBA)
    within = np.clip(wind_ms, given[0], given[-1])
    return np.interp(within, given, wanted) * wind_ms / within


def check_intensity(fixes: pd.DataFrame, agency: str) -> None:
    """Give a notice if one storm's wind, on `agency`'s scale, and its pressure contradict each other."""
    pacific = in_northwest_pacific(fixes)
    scale = PRACTICES["JMA" if pacific else "WMO"]
    wind, pressure = fixes["max_wind_ms"].to_numpy(), fixes["pressure_hpa"].to_numpy()
    usual = np.interp(pressure, KOBA_HPA[::-1], KOBA[::-1])
    ratio = convert_wind(wind, PRACTICES.get(agency, scale), scale) / usual
    strong = np.flatnonzero(np.maximum(usual, ratio * usual) >= TYPHOON_MS)
    if not len(strong):
        return
    middle = strong[np.argsort(ratio[strong])[len(strong) // 2]]
    low, high = USUAL_RATIOS["northwest Pacific" if pacific else "elsewhere"]
    if not low <= ratio[middle] <= high:
        log.warning(
            "The wind and the pressure of %s contradict each other: %.0f m/s is %.0f%% %s than is usual at "
            "%.0f hPa. The result may follow either. Check them, or leave one out to have it estimated.",
            *(fixes["storm"].iloc[0], wind[middle], 100 * abs(ratio[middle] - 1)),
            *("more" if ratio[middle] > 1 else "less", pressure[middle]),
        )


def _by_strength(theirs: Practice, ours: Practice) -> bool:
    return (theirs.koba and ours.minutes == 1) or (ours.koba and theirs.minutes == 1)


def _convert(rows: pd.DataFrame, source: str, target: str) -> tuple[Numbers, Numbers]:
    """The radius follows V ∝ 1/√r outside the core, so it scales with the square of the gale's speed."""
    storms = listing(rows["storm"].unique(), 3)
    wind, radius = rows["max_wind_ms"].to_numpy(float), rows["radius_km"].to_numpy(float)
    if not source:
        log.warning(
            "The track of %s names no agency, and is taken to be %s's. If not, add an `agency` column.",
            *(storms, target),
        )
        return wind, radius
    if not target:
        target = "JMA"
        log.warning(
            "The training tracks name no agency, and are taken to be on JMA's scale. "
            "If they are not, set `agency` under [storms] and train again."
        )
    if source == target:
        return wind, radius
    if source not in PRACTICES or target not in PRACTICES:
        return _from_pressure(rows, storms, source, target)
    theirs, ours = PRACTICES[source], PRACTICES[target]
    factor = theirs.to_ten_minutes / ours.to_ten_minutes
    size = (factor * (theirs.gale_knots or np.nan) / (ours.gale_knots or np.nan)) ** 2
    converted = convert_wind(wind, theirs, ours)
    how = f"wind × {factor:.2f}"
    if _by_strength(theirs, ours):
        peaks = np.nan_to_num([wind, converted]).max(axis=1)
        how = f"wind by the Dvorak number ({peaks[0]:.0f} to {peaks[1]:.0f} m/s at its peak)"
    log.warning(
        "The track of %s was converted from %s's practice to %s's: %s, radius %s. "
        "Agencies' own winds typically differ by a further 4 m/s.",
        *(storms, source, target, how, "estimated" if np.isnan(size) else f"× {size:.2f}"),
    )
    return converted, radius * size


def _from_pressure(rows: pd.DataFrame, storms: str, source: str, target: str) -> tuple[Numbers, Numbers]:
    """Pressure means the same everywhere. Where it is missing, CWA's wind is at least a 10-minute mean."""
    wind = rows["max_wind_ms"].where(rows["pressure_hpa"].isna()).to_numpy(float)
    scales = PRACTICES | {"CWA": PRACTICES["WMO"]}
    if source in scales and target in scales:
        wind = convert_wind(wind, scales[source], scales[target])
    elif np.isfinite(wind).any():
        raise InputError(
            f"The track of {storms} is {source}'s, and its wind cannot be converted to {target}'s scale. "
            f"Give pressure_hpa in every fix, or name one of {listing(scales)} as its agency."
        )
    log.warning(
        "The track of %s is %s's, whose wind and radius cannot be converted to %s's. "
        "Its position and pressure are used, and the rest is estimated%s.",
        *(storms, source, target),
        ", but for the wind of fixes with no pressure" if np.isfinite(wind).any() else "",
    )
    return wind, np.full(len(rows), np.nan)
