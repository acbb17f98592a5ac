"""What the network is told of a storm and of the ground, in numbers of about unit size."""

import numpy as np

from stormscale.features.cases import Domain, Drivers
from stormscale.geo.vortex import Plane, Vortex
from stormscale.surrogate.model import Field

# Wakes and the boundary layer remember where the storm was.
LAGS_HOURS = (0, 1, 2, 4, 8)

VORTEX = len(Vortex._fields)
TRAITS = 5
GROUND = 6


def storm_inputs(domain: Domain, drivers: Drivers) -> Field:
    """(time, lag, `VORTEX` + `TRAITS`). A lag that reaches before the track takes its first hour."""
    track = drivers.track
    traits = [
        (track["max_wind_ms"] - 33) / 10,
        2 * np.log(track["radius_km"].clip(lower=20) / 350),
        (960 - track["pressure_hpa"]) / 25,
        (track["lat"].abs() - abs(domain.lat.mean())) / 4,
        track["radius_estimated"],
    ]
    hourly = np.column_stack([*Plane.around(domain.lat, domain.lon).vortices(track), *traits])
    rows = np.subtract.outer(track.index.get_indexer(drivers.times), LAGS_HOURS)
    return hourly[rows.clip(min=0)].astype(np.float32)


def cell_inputs(domain: Domain) -> tuple[Field, Field]:
    """The cells' places on the plane, (cell, 2) in km, and their `GROUND`: place, height, slopes and land."""
    places = np.stack(Plane.around(domain.lat, domain.lon).place(domain.lat, domain.lon), axis=-1)
    ground = np.dstack([places, domain.terrain_m, *np.gradient(domain.terrain_m), domain.land])
    scaled = (ground - ground.mean(axis=(0, 1))) / (ground.std(axis=(0, 1)) + 1e-6)
    return places.reshape(-1, 2).astype(np.float32), scaled.reshape(-1, GROUND).astype(np.float32)
