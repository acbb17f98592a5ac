"""Storms' attributes at every hour, from the fixes of their tracks."""

from typing import Any

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.geo.sphere import EARTH_RADIUS_M, wrap
from stormscale.settings.prediction import GALE_MS
from stormscale.tracks.series import HOUR, Mask, Numbers, Timeline, breaks, sort_fixes

MOTION_HOURS = 3
LONGEST_BRIDGE_HOURS = 12


def wind_from_pressure(pressure_hpa: Any) -> Any:
    """V = 3.2 (1010 − p)^0.644 in m/s: Atkinson and Holliday's (1977) relation, as a 10-minute mean."""
    return 3.2 * np.maximum(1010 - pressure_hpa, 2) ** 0.644


def pressure_from_wind(wind_ms: Any) -> Any:
    """The inverse of `wind_from_pressure`."""
    return 1010 - (wind_ms / 3.2) ** (1 / 0.644)


def radius_from_wind(wind_ms: Any) -> Any:
    """R = 50 √V in km, a round figure for the gale radius: 210 km at 18 m/s and 350 km at 50 m/s."""
    return 50 * wind_ms**0.5


def hourly_tracks(fixes: pd.DataFrame, around_lon: float = 0.0) -> pd.DataFrame:
    """Every whole hour of every storm and member, in that order, linear in time between the fixes.

    Hours between two fixes that cannot be joined are left out. Longitude lies within 180° of `around_lon`.
    Speed and heading (clockwise from north) are those of the motion from three hours before to three hours
    after. `rmw_km` is NaN in a track that has none, and `circle_km` outside the times that give it.
    """
    fixes, begins = sort_fixes(fixes)
    times = fixes["time"].to_numpy("datetime64[ns]")
    measures = _at_fixes(fixes, Timeline.of(times, begins))
    begins = begins | breaks(fixes, begins)
    line, starts = Timeline.of(times, begins), np.flatnonzero(begins)
    first, last = line.hours[starts], line.hours[line.last[starts]]
    counts = (np.floor(last) - np.ceil(first) + 1).astype(np.intp)
    rows = starts.repeat(counts)
    elapsed = np.arange(len(rows)) - (np.cumsum(counts) - counts).repeat(counts)
    hours = np.ceil(first).repeat(counts) + elapsed

    def at(values: Numbers, when: Numbers = hours) -> Numbers:
        return np.interp(when, line.hours, values) if len(when) else when

    lat, lon = fixes["lat"].to_numpy(float), fixes["lon"].to_numpy(float)
    turns = np.cumsum(np.round(np.diff(lon, prepend=0) / 360))
    lon = lon - 360 * (turns - turns[line.first])
    before = np.maximum(hours - MOTION_HOURS, first.repeat(counts))
    after = np.minimum(hours + MOTION_HOURS, last.repeat(counts))
    km_a_degree_hour = np.radians(EARTH_RADIUS_M / 1000) / np.maximum(after - before, 1e-9)
    north = (at(lat, after) - at(lat, before)) * km_a_degree_hour
    east = (at(lon, after) - at(lon, before)) * km_a_degree_hour * np.cos(np.radians(at(lat)))
    first_hours = times[starts].astype("datetime64[h]") + (first % 1 > 0) * HOUR
    return pd.DataFrame(
        {
            "storm": fixes["storm"].array.take(rows),
            "member": fixes["member"].array.take(rows) if "member" in fixes else "",
            "time": first_hours.astype("datetime64[ns]").repeat(counts) + elapsed * HOUR,
            "pressure_hpa": at(measures["pressure_hpa"]),
            "lat": at(lat),
            "lon": around_lon + wrap(at(lon) - around_lon),
            "radius_km": at(measures["radius_km"]),
            "speed_kmh": np.hypot(east, north),
            "max_wind_ms": at(measures["max_wind_ms"]),
            "heading_deg": np.degrees(np.arctan2(east, north)) % 360,
            "wind_estimated": at(measures["wind_estimated"]) > 0,
            "radius_estimated": at(measures["radius_estimated"]) > 0,
            "rmw_km": at(measures["rmw_km"]),
            "circle_km": at(measures["circle_km"]),
        },
        copy=False,
    )


def hourly_attributes(fixes: pd.DataFrame, around_lon: float = 0.0) -> pd.DataFrame:
    """The `track` of `Drivers`: `hourly_tracks` of one storm and member, by time."""
    return hourly_tracks(fixes, around_lon).set_index("time").loc[:, "pressure_hpa":"rmw_km"]


def track_hours(fixes: pd.DataFrame) -> pd.DatetimeIndex:
    """The whole hours that the fixes of one storm and member describe."""
    return pd.DatetimeIndex(hourly_tracks(fixes)["time"])


def _given(fixes: pd.DataFrame, column: str) -> Numbers:
    return fixes[column].to_numpy(float) if column in fixes else np.full(len(fixes), np.nan)


def _at_fixes(fixes: pd.DataFrame, line: Timeline) -> dict[str, Any]:
    """Each measure at every fix, with estimates where the track gives none."""
    pressure, radius = _given(fixes, "pressure_hpa"), _given(fixes, "radius_km")
    wind = _fill(_given(fixes, "max_wind_ms"), wind_from_pressure(pressure), line)
    if (unknown := np.isnan(whole_wind := line.complete(wind))).any():
        raise InputError(
            f"The track of {fixes['storm'].iloc[unknown.argmax()]} gives neither a pressure nor a wind. "
            "Add pressure_hpa or max_wind_ms."
        )
    pressure = line.bridge(pressure)
    radius = np.where(keeps_radius(fixes, line), line.neighbours(radius)[0], radius)
    return {
        "pressure_hpa": line.complete(np.where(np.isnan(pressure), pressure_from_wind(wind), pressure)),
        "max_wind_ms": whole_wind,
        "radius_km": line.complete(_fill(radius, radius_from_wind(wind), line)),
        "wind_estimated": np.isnan(_given(fixes, "max_wind_ms")),
        "radius_estimated": np.isnan(radius),
        "rmw_km": line.complete(_given(fixes, "rmw_km")),
        "circle_km": line.bridge(_given(fixes, "circle_km")),
    }


def keeps_radius(fixes: pd.DataFrame, line: Timeline) -> Mask:
    """The fixes that take a track's last radius: it is a forecast's hour 0, or the storm still has gales."""
    before, after = line.reported(_given(fixes, "radius_km"))
    hour_zero = before == line.first
    if "issued" in fixes:
        hour_zero |= fixes["time"].to_numpy()[before] <= fixes["issued"].to_numpy("datetime64[ns]")
    return (before >= 0) & (after < 0) & (hour_zero | (_given(fixes, "max_wind_ms") >= GALE_MS))


def _fill(given: Numbers, estimate: Numbers, line: Timeline) -> Numbers:
    """A short gap is bridged. In a long one the storm is weak, so the reports around it cap the estimate."""
    bridged, cap = line.bridge(given, LONGEST_BRIDGE_HOURS), np.fmax(*line.neighbours(given))
    return np.where(np.isnan(bridged), np.where(estimate > cap, cap, estimate), bridged)
