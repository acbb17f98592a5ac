"""The cyclone that is fitted to a run: round profiles of pressure and wind, in a uniform flow."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from stormscale.geo.sphere import Field
from stormscale.geo.vortex import usual_core_km
from stormscale.tracks.own.cells import Cells

AMBIENT_HPA, SHALLOWEST_HPA = 1010.0, 4.0
TAPER_KM = 1200.0
CARRIED = 0.4  # The share of a storm's motion that shows in its surface wind.

# Over the sea, and what land adds: the angle of inflow in radians, and the logarithm of the wind's loss.
INFLOW, LAND_INFLOW, LAND_DRAG = 0.35, 0.25, 0.45

# Agencies give the highest wind at any bearing, which is this multiple of the mean around the circle.
HIGHEST_OVER_MEAN = 1.18


class Offsets(NamedTuple):
    """How a run's storm differs from its best track's. Those without a unit are logarithms of ratios."""

    x: Any  # km
    y: Any  # km
    depth: Any
    peak: Any  # Beyond what the depth explains.
    rmw: Any
    decay: Any
    low_width: Any  # Beyond what the radius of maximum wind explains.
    low_decay: Any  # Beyond what the wind's decay explains.
    ambient: Any  # hPa
    flow_x: Any  # m/s
    flow_y: Any  # m/s
    inflow: Any  # radians
    land_wind: Any


# The standard deviation of each before the run is seen, and the hours over which it persists.
SPREAD = Offsets(100, 100, 0.5, 0.15, 0.4, 0.3, 0.25, 0.25, 4, 2.5, 2.5, 0.12, 0.15)
MEMORY_HOURS = Offsets(100, 100, 100, 50, 50, 50, 50, 50, 50, 50, 50, 50, 100)


class Cyclone(NamedTuple):
    """Each is on (hour, 1). `depth` is in hPa, and `peak` is the highest 10-minute wind in m/s."""

    depth: Field
    peak: Field
    rmw_km: Field
    decay: Field
    flow_x: Field
    flow_y: Field

    @classmethod
    def of(cls, track: pd.DataFrame, gale_ms: float) -> Self:
        """The wind decays to a gale at the track's radius.

        Where `rmw_km` is NaN it is Willoughby, Darling and Rahn's (2006) estimate.
        """
        names = ["pressure_hpa", "max_wind_ms", "radius_km", "rmw_km", "lat", "speed_kmh", "heading_deg"]
        pressure, peak, radius, rmw, lat, speed, heading = track[names].to_numpy(np.float32).T[..., None]
        rmw = np.where(np.isnan(rmw), usual_core_km(peak, lat), rmw)
        radius = np.maximum(radius, 2 * rmw)
        decay = np.log(gale_ms / peak / _taper(radius, rmw)) / np.log(_hump(radius / rmw))
        flow, heading = CARRIED * speed / 3.6, np.radians(heading)
        flows = flow * np.sin(heading), flow * np.cos(heading) * np.sign(lat)
        return cls(np.maximum(AMBIENT_HPA - pressure, SHALLOWEST_HPA), peak, rmw, decay.clip(0.3, 1), *flows)

    def changed(self, by: Offsets) -> Cyclone:
        """The wind grows with the depth as in Atkinson and Holliday's (1977) relation."""
        return Cyclone(
            self.depth * np.exp(by.depth),
            self.peak * np.exp(0.644 * by.depth + by.peak),
            self.rmw_km * np.exp(by.rmw),
            self.decay * np.exp(by.decay),
            self.flow_x + by.flow_x,
            self.flow_y + by.flow_y,
        )

    def highest_wind(self, distance: Field) -> Field:
        q = distance / self.rmw_km
        return self.peak * _hump(q) ** np.where(q < 1, 1.5, self.decay) * _taper(distance, self.rmw_km)

    def radius_km(self, gale_ms: float) -> Field:
        """How far gales reach. A storm that has none gets its radius of maximum wind."""
        distance = np.arange(0.5, TAPER_KM)
        within = (self.highest_wind(distance) > gale_ms) | (distance < self.rmw_km)
        return within.sum(axis=1, keepdims=True, dtype=float)

    def fields(self, by: Offsets, cells: Cells) -> Field:
        """Pressure less `AMBIENT_HPA`, and the wind along x and y, on (3, hour, cell)."""
        storm, dx, dy = self.changed(by), cells.x - by.x, cells.y - by.y
        squared = dx * dx + dy * dy + 1
        bowl = 1 + squared / (storm.rmw_km * np.exp(by.low_width)) ** 2
        pressure = by.ambient - storm.depth * bowl ** (-0.8 * storm.decay * np.exp(by.low_decay))
        distance, inflow = np.sqrt(squared), INFLOW + by.inflow + LAND_INFLOW * cells.land
        spin = storm.highest_wind(distance) / (HIGHEST_OVER_MEAN * distance)
        around, inward = spin * np.cos(inflow), spin * np.sin(inflow)
        u, v = storm.flow_x - around * dy - inward * dx, storm.flow_y + around * dx - inward * dy
        kept = np.exp((by.land_wind - LAND_DRAG) * cells.land)
        return np.stack([pressure, kept * u, kept * v])


def _hump(q: Field) -> Field:
    """1 at q = 1, in proportion to q well inside that, and to 1 / q well outside."""
    return q * np.sqrt(2 / (1 + np.square(q * q)))


def _taper(distance: Field, rmw_km: Field) -> Field:
    return np.exp((rmw_km**2 - distance**2) / TAPER_KM**2)
