"""The wind profile of Holland, Belanger and Fritz (2010), which knows no terrain."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.geo.sphere import Field, wrap
from stormscale.geo.vortex import CARRIED_KM, KM_A_DEGREE, RADIUS_WIND_MS, usual_core_km
from stormscale.site.errors import Estimate
from stormscale.site.model import MEAN, USUAL_ERRORS
from stormscale.site.profile import ROUGHNESS_M, STANDARD_HEIGHT_M, cell_roughness, mean_factor
from stormscale.surrogate.model import Model, State, TrainingData, Wind

AMBIENT_HPA, AIR_DENSITY = 1010, 1.15
# The mean inflow angle at sea (Zhang and Uhlhorn 2012).
INFLOW = np.radians(22.6)
# The background wind is this share of the storm's motion, turned cyclonically (Lin and Chavas 2012).
BACKGROUND, BACKGROUND_TURN = 0.55, np.radians(20)
# The profile has no end. It fades from this far beyond twice the gale radius, and from 1,000 km at least.
FADING_KM = 500
# Unknown terrain is a lasting error of each site. With this one, nine in ten real gusts in Taiwan lie within
# the interval: see benchmarks/odds.py.
TERRAIN_DEVIATION = 0.25
ERRORS = {name: replace(errors, site=TERRAIN_DEVIATION) for name, errors in USUAL_ERRORS.items()}


def profile(distance_km: Field, peak: Field, core_km: Field, gale_km: Field, deficit_hpa: Field) -> Field:
    """V = peak (s e^(1 − s))^x at sea, in m/s, where s = (core / r)^b and b = peak² ρ e / Δp.

    x is ½ within the core. Beyond, it changes linearly so that V is a gale at `gale_km`, and then stays.
    """
    b = (peak**2 * AIR_DENSITY * np.e / (100 * np.maximum(deficit_hpa, 1))).clip(0.5, 2.5)
    gale_km = np.maximum(gale_km, 2 * core_km)

    def log_shape(radius_km: Field) -> Field:
        log_s = b * np.log(core_km / radius_km)
        return log_s + 1 - np.exp(log_s)

    outer = (np.log(np.minimum(RADIUS_WIND_MS / peak, 0.8)) / log_shape(gale_km)).clip(0.3, 2)
    x = 0.5 + (outer - 0.5) * ((distance_km - core_km) / (gale_km - core_km)).clip(0, 1)
    beyond = ((distance_km - np.maximum(2 * gale_km, FADING_KM)) / FADING_KM - 1).clip(0)
    return peak * np.exp(x * log_shape(distance_km) - beyond**2)


@dataclass(frozen=True)
class HollandVortex(Model):
    """The 10-minute mean at 10 m over sea or flat land. The domain's cells may be any places on earth."""

    domain: Domain

    def predict(self, drivers: Drivers, cells: Cells) -> Wind:
        columns = ["lat", "lon", "max_wind_ms", "rmw_km", "radius_km", "pressure_hpa", "speed_kmh"]
        hours = drivers.hours[[*columns, "heading_deg"]].to_numpy(np.float32).T[..., None]
        lat, lon, peak, core_km, gale_km, pressure, motion_kmh, heading = hours
        there = self.domain.lat.flat[cells].astype(np.float32)
        across = wrap(self.domain.lon.flat[cells] - lon).astype(np.float32)
        # Places and winds are complex numbers: eastward + i northward.
        offset = float(KM_A_DEGREE) * (across * np.cos(np.radians(there + lat) / 2) + 1j * (there - lat))
        distance_km, spin = np.maximum(abs(offset), 0.1), np.copysign(1, lat)
        background = np.minimum(BACKGROUND * motion_kmh / 3.6, peak / 2)
        core_km = np.where(np.isnan(core_km), usual_core_km(peak, lat), core_km)
        speed = profile(distance_km, (peak - background).clip(1), core_km, gale_km, AMBIENT_HPA - pressure)
        wind = speed / distance_km * offset * np.exp(1j * spin * float(np.pi / 2 + INFLOW))
        carried = 1j * background * np.exp(1j * (spin * float(BACKGROUND_TURN) - np.radians(heading)))
        wind += carried / (1 + (distance_km / CARRIED_KM) ** 2)
        wind *= mean_factor(
            STANDARD_HEIGHT_M, cell_roughness(self.domain.land.flat[cells]), ROUGHNESS_M["sea"]
        )
        estimate = Estimate(abs(wind), ERRORS[MEAN], np.full(1, TERRAIN_DEVIATION, np.float32))
        return Wind(estimate.value, wind.real, wind.imag, *estimate.interval())

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        return cls(data.domain)

    def state(self) -> State:
        return {}, {}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        return cls(domain)
