"""All that is learned once the network is trained: the stations' part and the interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import TrainingData, Wind
from stormscale.surrogate.models.field.estimator import Estimator, Prior
from stormscale.surrogate.models.field.interval import Interval, Situation
from stormscale.surrogate.places import Places, wrf_at
from stormscale.surrogate.stations.correction import Correction, distances_between_stations, station_distances
from stormscale.surrogate.stations.exposure import Exposure
from stormscale.surrogate.stations.kriging import fit_variances
from stormscale.surrogate.stations.readings import SHARES, Readings, has_reports, thinned

SAMPLED_CELLS = 500


def at_stations(estimator: Estimator, drivers: Drivers) -> Readings:
    """What the track alone gives at the stations."""
    stations = Places.of_stations(estimator.domain)
    return Readings.of(stations.interpolate(estimator.estimate(drivers, stations.cells).wind))


def correct(
    correction: Correction,
    prior: Prior,
    domain: Domain,
    cells: Cells,
    drivers: Drivers,
    expected: Readings | None,
) -> tuple[Wind, Situation]:
    """The wind after any reports, and what its interval depends on. `expected` is `at_stations`."""
    wind, observed = prior.wind, Readings.reported(drivers)
    reporting = (observed.speed > 0).sum(axis=1)
    if expected and reporting.any():
        distance_km = station_distances(domain, domain.lat.flat[cells], domain.lon.flat[cells])
        wind = correction.apply(Readings.of(wind), distance_km, drivers.clock, observed, expected).wind()
    share = reporting / max(len(correction.exposures), 1)
    return wind, Situation(prior.uncertainty, wind.speed - prior.wind.speed, share, domain.land.flat[cells])


@dataclass(frozen=True)
class Calibration:
    """`error_variances` are the network's, and `typical` is the exposure of an unknown site."""

    error_variances: Field
    correction: Correction
    typical: Exposure
    interval: Interval

    @classmethod
    def fit(cls, estimator: Estimator, data: TrainingData) -> Self:
        """The network's own error shows on the validation storms.

        Stations saw the real storm, so they are compared with its estimate on the best track, in every storm.
        """
        domain, cells, stations = data.domain, _sample(data.domain), len(data.domain.stations)
        priors = [estimator.estimate(case.drivers, cells) for case in data.validation]
        wrf = [Readings.of(wrf_at(case, cells)) for case in data.validation]
        errors = [truth.departures(Readings.of(prior.wind)) for truth, prior in zip(wrf, priors, strict=True)]
        variances = _error_variances(estimator, data, cells, errors)

        real = [
            case.on_best_track().drivers
            for case in (*data.training, *data.validation)
            if has_reports(case.drivers)
        ]
        observed = Readings.join(map(Readings.reported, real), stations)
        expected = Readings.join((at_stations(estimator, drivers) for drivers in real), stations)
        correction = Correction.fit(distances_between_stations(domain), observed, expected, variances)

        misses, situations = [], []
        for case, prior, truth in zip(data.validation, priors, wrf, strict=True):
            seen = at_stations(estimator, case.on_best_track().drivers)
            for share in SHARES.values():
                wind, situation = correct(
                    correction, prior, domain, cells, thinned(case.drivers, share), seen
                )
                misses.append(truth.speed - wind.speed)
                situations.append(situation)
        interval = Interval.fit(Situation.join(situations), np.concatenate(misses))
        return cls(variances, correction, Exposure.fit(observed.speed, expected, harmonics=0), interval)


def _error_variances(
    estimator: Estimator, data: TrainingData, cells: Cells, errors: Sequence[tuple[Field, Field]]
) -> Field:
    """How the errors at the stations go with `errors` at the cells, for speed and for direction."""
    domain, stations = data.domain, Places.of_stations(data.domain)
    here = [
        Readings.of(stations.wrf(case)).departures(at_stations(estimator, case.drivers))
        for case in data.validation
    ]
    distance_km = station_distances(domain, domain.lat.flat[cells], domain.lon.flat[cells])
    kinds = zip(np.concatenate(here, axis=1), np.concatenate(errors, axis=1), strict=True)
    return np.array([fit_variances(*kind, distance_km) for kind in kinds])


def _sample(domain: Domain) -> Cells:
    """Up to `SAMPLED_CELLS` of the land, and as many of the sea."""
    order = np.random.default_rng(0).permutation(domain.land.size)
    land = domain.land.ravel()[order]
    return np.concatenate([order[land][:SAMPLED_CELLS], order[~land][:SAMPLED_CELLS]])
