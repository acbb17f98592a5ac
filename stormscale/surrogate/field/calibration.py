"""All that is learned once the networks are trained: the stations' part and the interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.geo.wind import from_direction
from stormscale.surrogate.evaluation import SHARES, thinned
from stormscale.surrogate.field.correction import Correction, distances_between_stations, station_distances
from stormscale.surrogate.field.ensemble import Ensemble, Prior
from stormscale.surrogate.field.exposure import Exposure
from stormscale.surrogate.field.interval import Interval, Situation
from stormscale.surrogate.field.kriging import fit_variances
from stormscale.surrogate.field.readings import Readings, has_reports

SAMPLED_CELLS = 500


@dataclass(frozen=True)
class Places:
    """Some cells: whether each is land, and its distance from each station, (station, cell)."""

    land: NDArray[np.bool_]
    distance_km: Field

    @classmethod
    def of(cls, domain: Domain, cells: NDArray[np.intp] | slice) -> Self:
        lat, lon = domain.lat.ravel()[cells], domain.lon.ravel()[cells]
        return cls(domain.land.ravel()[cells], station_distances(domain, lat, lon))


def correct(
    correction: Correction, prior: Prior, places: Places, drivers: Drivers
) -> tuple[Readings, Situation]:
    """The wind once the stations have had their say, and what its interval depends on."""
    observed = Readings.reported(drivers)
    wind = correction.apply(prior.cells, places.distance_km, drivers.times, observed, prior.stations)
    reporting = (observed.speed > 0).sum(axis=1) / max(len(correction.exposures), 1)
    return wind, Situation(prior.doubts, wind.speed - prior.cells.speed, reporting, places.land)


@dataclass(frozen=True)
class Calibration:
    """`missed` has the variances of the networks' error, and `typical` is the exposure of an unknown site."""

    missed: Field
    correction: Correction
    typical: Exposure
    interval: Interval
    hours: NDArray[np.int64]

    @classmethod
    def fit(cls, ensemble: Ensemble, training: Sequence[Case], validation: Sequence[Case]) -> Self:
        """Stations are compared with WRF in every storm, and the networks only in those new to them."""
        domain, stations = ensemble.domain, len(ensemble.domain.stations)
        cells = _sample(domain)
        places, checks = Places.of(domain, cells), [_Check.of(ensemble, case, cells) for case in validation]
        missed = _missed(places, checks)
        reported = list(filter(has_reports, [*training, *validation]))
        observed = Readings.join((Readings.reported(case.drivers) for case in reported), stations)
        wrf = Readings.join((Readings.of_wrf(domain, case) for case in reported), stations)
        correction = Correction.fit(distances_between_stations(domain), observed, wrf, missed)
        typical = Exposure.fit(observed.speed, wrf, harmonics=0)
        hours = np.isfinite(observed.speed).sum(axis=0)
        return cls(missed, correction, typical, _interval(correction, places, checks), hours)


@dataclass(frozen=True)
class _Check:
    """A validation storm at the sampled cells, and WRF's departures from the networks at the stations."""

    drivers: Drivers
    prior: Prior
    wrf: Readings
    station_errors: Field

    @classmethod
    def of(cls, ensemble: Ensemble, case: Case, cells: NDArray[np.intp]) -> Self:
        prior, wind = ensemble.estimate(case.drivers), np.asarray(case.wind[:])
        eastward, northward = wind.reshape(len(wind), 2, -1)[..., cells].swapaxes(0, 1)
        return cls(
            case.drivers,
            Prior(prior.cells[:, cells], prior.stations, prior.doubts[:, cells]),
            Readings(np.hypot(eastward, northward), from_direction(eastward, northward)),
            np.array(Readings.of_wrf(ensemble.domain, Case(case.drivers, wind)).departures(prior.stations)),
        )


def _missed(places: Places, checks: Sequence[_Check]) -> Field:
    """How the networks' errors at the stations go with those elsewhere, for speed and for direction."""
    at_stations = np.concatenate([check.station_errors for check in checks], axis=1)
    at_cells = np.concatenate([check.wrf.departures(check.prior.cells) for check in checks], axis=1)
    return np.array(
        [fit_variances(*kind, places.distance_km) for kind in zip(at_stations, at_cells, strict=True)]
    )


def _interval(correction: Correction, places: Places, checks: Sequence[_Check]) -> Interval:
    """Calibrate on each storm with all, half and none of its stations."""
    errors, situations = [], []
    for check in checks:
        for share in SHARES.values():
            wind, situation = correct(correction, check.prior, places, thinned(check.drivers, share))
            errors.append(check.wrf.speed - wind.speed)
            situations.append((situation.doubts, situation.correction, situation.reporting))
    doubts, corrections, reporting = map(np.concatenate, zip(*situations, strict=True))
    return Interval.fit(Situation(doubts, corrections, reporting, places.land), np.concatenate(errors))


def _sample(domain: Domain) -> NDArray[np.intp]:
    """Up to `SAMPLED_CELLS` of the land and as many of the sea."""
    order = np.random.default_rng(0).permutation(domain.land.size)
    land = domain.land.ravel()[order]
    return np.concatenate([order[land][:SAMPLED_CELLS], order[~land][:SAMPLED_CELLS]])
