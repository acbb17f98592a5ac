"""A textbook cyclone over a flat sea, on a plane whose y axis points to the nearer pole.

On that plane cyclones turn anticlockwise in both hemispheres.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.geo.sphere import EARTH_RADIUS_M, Field, wrap

RADIUS_WIND_MS = 15.0  # The wind at a track's `radius_km`: about 30 knots.
KM_A_DEGREE = np.radians(EARTH_RADIUS_M / 1000)
CARRIED_KM = 1200.0


def usual_core_km(peak: Field, lat: Field) -> Field:
    """Radius of maximum wind, by Willoughby, Darling and Rahn (2006): 46.4 exp(−0.0155 V + 0.0169 |lat|)."""
    return 46.4 * np.exp(-0.0155 * peak + 0.0169 * abs(lat))


class Vortex[Values: Any](NamedTuple):
    """The centre in km, its motion and peak wind in m/s, the radius of that peak, and the decay beyond."""

    x: Values
    y: Values
    motion_x: Values
    motion_y: Values
    peak: Values
    core_km: Values
    decay: Values

    def wind(self, x: Values, y: Values) -> tuple[Values, Values, Values]:
        """The wind along x and y (m/s) and the distance to the centre (km) at places on the plane.

        A Rankine vortex with a rounded peak, V q ((1 + q²) / 2)^(−(1 + decay) / 2) at q = r / core, plus half
        of the motion, fading with distance.
        """
        dx, dy = x - self.x, y - self.y
        squared = dx * dx + dy * dy + 1
        spin = self.peak / self.core_km * (0.5 + squared * (0.5 / self.core_km**2)) ** (-0.5 - self.decay / 2)
        carried = 0.5 / (1 + squared / CARRIED_KM**2)
        return carried * self.motion_x - spin * dy, carried * self.motion_y + spin * dx, squared**0.5


@dataclass(frozen=True)
class Plane:
    """Kilometres eastward and poleward of an origin."""

    lat: float
    lon: float

    @classmethod
    def around(cls, lat: Field, lon: Field) -> Self:
        """The plane at the middle cell of a grid."""
        middle = tuple(size // 2 for size in lat.shape)
        return cls(float(lat[middle]), float(lon[middle]))

    @property
    def poleward(self) -> int:
        """The sign that turns northward into poleward, and back."""
        return 1 if self.lat >= 0 else -1

    def place(self, lat: ArrayLike, lon: ArrayLike) -> tuple[Field, Field]:
        east = wrap(np.subtract(lon, self.lon)) * np.cos(np.radians(np.add(lat, self.lat) / 2))
        return KM_A_DEGREE * east, KM_A_DEGREE * self.poleward * np.subtract(lat, self.lat)

    def vortices(
        self, track: pd.DataFrame, first_rows: NDArray[np.intp], rmw_km: ArrayLike = np.nan
    ) -> Vortex[Field]:
        """The vortex at each hour of some tracks. `first_rows` says where each row's own track begins.

        Its core is `rmw_km` or else `usual_core_km`, and the decay brings the wind down to a gale at the
        track's radius.
        """
        lat, lon, peak, gale_km = track[["lat", "lon", "max_wind_ms", "radius_km"]].to_numpy(float).T
        x, y = self.place(lat, lon)
        rows = np.arange(len(x))
        before, after = np.maximum(rows - 1, first_rows), rows + np.append(np.diff(first_rows) == 0, False)
        motion_x, motion_y = ((km[after] - km[before]) / np.maximum(after - before, 1) / 3.6 for km in (x, y))
        core_km = np.where(np.isnan(rmw_km), usual_core_km(peak, lat), rmw_km)
        decay = np.log(np.maximum(peak / RADIUS_WIND_MS, 1.2)) / np.log(np.maximum(gale_km / core_km, 2))
        return Vortex(x, y, motion_x, motion_y, peak, core_km, decay.clip(0.2, 1))
