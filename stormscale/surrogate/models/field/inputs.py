"""What the network is told of a storm and of the ground, in numbers of about unit size."""

import numpy as np

from stormscale.features.cases import Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.geo.vortex import Plane, Vortex

# Wakes and the boundary layer remember where the storm was.
HISTORY_HOURS = 9

VORTEX = len(Vortex._fields)
TRAITS = 5
GROUND = 6


def storm_inputs(domain: Domain, drivers: Drivers, *, own_storm: bool, hide_core: bool = False) -> Field:
    """(time, hours before, `VORTEX` + `TRAITS`). An hour before the track begins takes its first.

    Only a network that learns from the runs' own storms reads the radius of maximum wind, where it is given.
    """
    track = drivers.track
    rmw_km = (
        track["rmw_km"].to_numpy()
        if own_storm and not hide_core and "rmw_km" in track
        else np.full(len(track), np.nan)
    )
    traits = [
        (track["max_wind_ms"] - 33) / 10,
        2 * np.log(track["radius_km"].clip(lower=20) / 350),
        (960 - track["pressure_hpa"]) / 25,
        (track["lat"].abs() - abs(domain.lat.mean())) / 4,
        np.isnan(rmw_km) if own_storm else track["radius_estimated"],
    ]
    hourly = np.column_stack(
        [*Plane.around(domain.lat, domain.lon).vortices(track, drivers.first_rows, rmw_km), *traits]
    )
    return hourly.astype(np.float32)[drivers.earlier(np.arange(HISTORY_HOURS + 1))]


def cell_inputs(domain: Domain) -> dict[str, Field]:
    """The cells' `places` on the plane in km, and their `ground`: height, land, slopes and place.

    `axes` are their places on the grid's own axes, which run from −1 to 1, and `to_grid` takes (1, x, y) on
    the plane to those.
    """
    places = np.stack(Plane.around(domain.lat, domain.lon).place(domain.lat, domain.lon), axis=-1)
    ground = np.dstack([domain.terrain_m, domain.land, *np.gradient(domain.terrain_m), places]).astype(float)
    ground = (ground - ground.mean(axis=(0, 1))) / (ground.std(axis=(0, 1)) + 1e-6)
    axes = np.dstack(np.meshgrid(*(np.linspace(-1, 1, size) for size in domain.lat.shape[::-1])))
    places, ground = places.reshape(domain.lat.size, -1), ground.reshape(domain.lat.size, -1)
    to_grid = np.linalg.lstsq(np.insert(places, 0, 1, axis=1), axes.reshape(-1, 2))[0]
    inputs = {"places": places, "ground": ground, "axes": axes.reshape(-1, 2), "to_grid": to_grid}
    return {name: values.astype(np.float32) for name, values in inputs.items()}
