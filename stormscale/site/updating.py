"""What stations' reports tell of the errors of the hours that follow: a Kalman filter."""

import numpy as np

from stormscale.geo.sphere import Field
from stormscale.site.errors import Errors

# A report counts as if it missed by this many standard deviations at most.
WILD = 4.0


def correlation(errors: Errors, distance_km: Field, same: Field) -> Field:
    return np.where(same, 1, errors.shared * np.exp(-distance_km / errors.length_km))


def follow(errors: Errors, seen: Field, between: Field, site: Field, weights: Field) -> tuple[Field, Field]:
    """The error at some points that reports up to each hour imply, and the variance that they explain.

    `seen` has the stations' errors on (..., time, station), and NaN for none. `between` is their correlation
    and `site` their lasting deviation. `weights` interpolate them to the points, on (station, point).
    """
    count, zeros = len(site), np.zeros_like(between)
    lasting = errors.storm**2 * between + np.diag(site**2)
    prior = np.block([[lasting, zeros], [zeros, errors.hourly**2 * between]])
    kept, total = np.repeat([1, np.exp(-1 / errors.fading_hours)], count), np.tile(np.eye(count), 2)
    state, known, points = np.zeros((*seen.shape[:-2], 2 * count)), np.zeros_like(prior), total.T @ weights
    reporting = np.isfinite(seen).reshape(-1, *seen.shape[-2:]).any(axis=0)
    shifts, explained = [], []
    for hour, stations in enumerate(reporting):
        state, known = state * kept, known * np.outer(kept, kept)
        if stations.any():
            read = total[stations]
            cross = read @ (prior - known)
            spread = cross @ read.T + errors.noise**2 * np.eye(len(read))
            gain, reach = np.linalg.solve(spread, cross), WILD * np.sqrt(spread.diagonal())
            surprise = np.nan_to_num(seen[..., hour, stations] - state @ read.T).clip(-reach, reach)
            state, known = state + surprise @ gain, known + cross.T @ gain
        shifts.append(state @ points)
        explained.append((points * (known @ points)).sum(axis=0))
    return np.stack(shifts, axis=-2), np.array(explained)
