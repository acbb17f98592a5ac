"""From one forecast track to an ensemble of the tracks that the storm may really take."""

import numpy as np
import pandas as pd

from stormscale.geo.vortex import KM_A_DEGREE
from stormscale.settings.prediction import ForecastErrors
from stormscale.tracks.hourly import hourly_tracks, pressure_from_wind
from stormscale.tracks.series import HOUR, Numbers

STEP_HOURS = 12
WEAKEST_MS = 8
# Of a normal error, in standard deviations: its mean size; in two dimensions, its mean and its 70% circle.
MEAN_SIZE, MEAN_DISTANCE, CIRCLE = np.sqrt([2 / np.pi, np.pi / 2, -2 * np.log(0.3)])


def sample_tracks(
    track: pd.DataFrame, issued: pd.Timestamp, errors: ForecastErrors, members: int, seed: int
) -> pd.DataFrame:
    """Members around one hourly track, in the form of `hourly_tracks`. Up to `issued` they are all the same.

    Each error is a random walk, scaled to its mean at each lead. So those after one and two days correlate
    at 0.7. The track's `circle_km` overrules the errors of position.
    """
    lead = np.maximum((track["time"] - issued).to_numpy() / HOUR, 0)
    steps = np.clip(lead[:, None] / STEP_HOURS - np.arange(lead.max() // STEP_HOURS + 1), 0, 1)
    steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-9)
    normal = np.random.default_rng(seed).standard_normal((members, 4, steps.shape[1]))
    east, north, stronger, larger = np.moveaxis(normal @ steps.T, 1, 0)
    lat, lon, wind, pressure, radius = (
        track[["lat", "lon", "max_wind_ms", "pressure_hpa", "radius_km"]].to_numpy().T
    )
    degrees = _position_deviation(lead, track["circle_km"].to_numpy(), errors) / KM_A_DEGREE
    sampled = wind + stronger * _at(lead, errors.intensity_error) / MEAN_SIZE
    sampled = np.maximum(sampled, np.minimum(wind, WEAKEST_MS))
    changed = {
        "lat": np.clip(lat + north * degrees, -89, 89),
        "lon": lon + east * degrees / np.cos(np.radians(lat)),
        "max_wind_ms": sampled,
        "pressure_hpa": pressure + pressure_from_wind(sampled) - pressure_from_wind(wind),
        "radius_km": radius * np.exp(larger * _at(lead, errors.size_error) / 100 / MEAN_SIZE),
    }
    fixes = track.iloc[np.tile(np.arange(len(track)), members)].reset_index(drop=True)
    names = pd.array([str(number + 1).zfill(len(str(members))) for number in range(members)])
    fixes = fixes.assign(
        member=names.repeat(len(track)), **{name: one.ravel() for name, one in changed.items()}
    )
    estimated = {name: fixes[name] for name in ("wind_estimated", "radius_estimated")}
    return hourly_tracks(fixes, float(np.median(lon))).assign(**estimated)


def _at(lead: Numbers, by_day: tuple[float, ...]) -> Numbers:
    return np.interp(lead / 24, np.arange(len(by_day) + 1), [0, *by_day])


def _position_deviation(lead: Numbers, circle_km: Numbers, errors: ForecastErrors) -> Numbers:
    """Eastward and northward alike, in km. Beyond the last error or circle, it goes on growing."""
    usual = _at(lead, errors.position_error) * np.maximum(lead / 24 / len(errors.position_error), 1)
    if not (given := (circle_km >= 0) & (lead > 0)).any():
        return usual / MEAN_DISTANCE
    return lead * np.interp(lead, lead[given], circle_km[given] / lead[given]) / CIRCLE
