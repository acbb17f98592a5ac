"""A storm's attributes at every hour, from the fixes of its track."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.geo.sphere import EARTH_RADIUS_M, wrap

MOTION_HOURS = 3
LONGEST_BRIDGE = pd.Timedelta(hours=12)


def wind_from_pressure(pressure_hpa: pd.Series) -> pd.Series:
    """V = 3.2 (1010 − p)^0.644 in m/s: Atkinson and Holliday's (1977) relation, as a 10-minute mean."""
    return 3.2 * (1010 - pressure_hpa).clip(lower=2) ** 0.644


def pressure_from_wind(wind_ms: pd.Series) -> pd.Series:
    """The inverse of `wind_from_pressure`."""
    return 1010 - (wind_ms / 3.2) ** (1 / 0.644)


def radius_from_wind(wind_ms: pd.Series) -> pd.Series:
    """R = 50 √V in km, a round figure for the gale radius: 210 km at 18 m/s and 350 km at 50 m/s."""
    return 50 * wind_ms**0.5


def track_hours(fixes: pd.DataFrame) -> pd.DatetimeIndex:
    """The whole hours that a storm's fixes describe."""
    if not (fixes["pressure_hpa"].count() or fixes["max_wind_ms"].count()):
        raise InputError(
            f"The track of {fixes['storm'].iloc[0]} gives neither a pressure nor a wind. "
            "Add pressure_hpa or max_wind_ms."
        )
    first, last = fixes["time"].min().ceil("h"), fixes["time"].max().floor("h")
    return pd.date_range(first, last, freq="h", name="time", unit="ns")


def hourly_attributes(fixes: pd.DataFrame, around_lon: float = 0.0) -> pd.DataFrame:
    """The `track` of `Drivers` from the fixes of one storm and member, linear in time between them.

    Longitude lies within 180° of `around_lon`. Speed and heading (clockwise from north) are those of the
    motion from three hours before to three hours after.
    """
    hours, fixes = track_hours(fixes), fixes.set_index("time").sort_index()
    known, wanted = (
        ((times - fixes.index[0]) / pd.Timedelta(hours=1)).to_numpy() for times in (fixes.index, hours)
    )

    def at(values: pd.Series, when: NDArray[np.float64] = wanted) -> NDArray[np.float64]:
        given = values.notna().to_numpy()
        return np.interp(when, known[given], values.to_numpy(float)[given])

    wind = _fill(fixes["max_wind_ms"], wind_from_pressure(fixes["pressure_hpa"]))
    lat, lon = fixes["lat"], pd.Series(np.unwrap(fixes["lon"].to_numpy(), period=360))
    before, after = (np.clip(wanted + shift, 0, known[-1]) for shift in (-MOTION_HOURS, MOTION_HOURS))
    km_a_degree_hour = np.radians(EARTH_RADIUS_M / 1000) / np.maximum(after - before, 1e-9)
    north = (at(lat, after) - at(lat, before)) * km_a_degree_hour
    east = (at(lon, after) - at(lon, before)) * km_a_degree_hour * np.cos(np.radians(at(lat)))
    pressure = fixes["pressure_hpa"].interpolate("time", limit_area="inside").fillna(pressure_from_wind(wind))
    return pd.DataFrame(
        {
            "pressure_hpa": at(pressure),
            "lat": at(lat),
            "lon": around_lon + wrap(at(lon) - around_lon),
            "radius_km": at(_fill(fixes["radius_km"], radius_from_wind(wind))),
            "speed_kmh": np.hypot(east, north),
            "max_wind_ms": at(wind),
            "heading_deg": np.degrees(np.arctan2(east, north)) % 360,
            "wind_estimated": at(fixes["max_wind_ms"].isna()) > 0,
            "radius_estimated": at(fixes["radius_km"].isna()) > 0,
        },
        index=hours,
    )


def _fill(given: pd.Series, estimate: pd.Series) -> pd.Series:
    """A short gap is bridged. In a long one the storm is weak, so the reports around it cap the estimate."""
    reported = given.index.to_series().where(given.notna())
    bridged = given.interpolate("time").where(reported.bfill() - reported.ffill() <= LONGEST_BRIDGE)
    return bridged.fillna(estimate.clip(upper=np.fmax(given.ffill(), given.bfill())))
