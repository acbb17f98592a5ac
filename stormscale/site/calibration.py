"""A site model from the stations' reports in past storms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from stormscale.geo.sphere import Field, distance_km
from stormscale.site.errors import Errors, error
from stormscale.site.history import History
from stormscale.site.model import USUAL_ERRORS, SiteModel, Station
from stormscale.site.response import fit_responses

FOLDS = 8
# With fewer storms or stations, the usual errors stand in.
FEWEST_STORMS = FEWEST_STATIONS = 3
LAGS = np.arange(25)
FADING_HOURS, LENGTHS_KM = np.geomspace(1, 24, 30), np.geomspace(10, 1000, 21)
LEAST_DEVIATION, MOST_SHARED = 0.01, 0.95


def calibrate(stations: Sequence[Station], history: History) -> SiteModel:
    """Each station's response, and the errors that such responses have in storms left out of their fit."""
    sites = SiteModel(USUAL_ERRORS, tuple(stations)).at_stations()
    between_km = distance_km(sites.lat[:, None], sites.lon[:, None], sites.lat, sites.lon)
    speed, direction, errors = history.speed, history.direction, dict(USUAL_ERRORS)
    for name, observed in history.observed.items():
        factors, reported = sites.factors(name), np.isfinite(observed + speed).any(axis=1)
        folds, unseen = (np.cumsum(reported.any(axis=1)) % FOLDS), np.full(speed.shape, np.nan)
        for out in (folds == fold for fold in np.unique(folds)):
            for one, response in fit_responses(speed[~out], direction[~out], observed[~out], factors).items():
                unseen[out, :, one] = response.read(speed[out, :, one], direction[out, :, one])
        scored = np.isfinite(observed + unseen).any(axis=1)
        if scored.any(axis=1).sum() >= FEWEST_STORMS:
            errors[name] = _fit_errors(errors[name], observed, unseen, between_km)
        if scored.any(axis=0).sum() >= FEWEST_STATIONS:
            site = np.nanmean(error(observed, speed * factors) ** 2) - errors[name].variance
            errors[name] = replace(errors[name], site=float(np.maximum(site, errors[name].storm ** 2) ** 0.5))
        deviations = (errors[name].storm / np.sqrt(np.maximum(reported.sum(axis=0), 1))).tolist()
        own = {
            one: {name: replace(response, deviation=deviations[one])}
            for one, response in fit_responses(speed, direction, observed, factors).items()
        }
        stations = [replace(one, responses=one.responses | own.get(n, {})) for n, one in enumerate(stations)]
    return SiteModel(errors, tuple(stations))


def _fit_errors(usual: Errors, observed: Field, estimate: Field, between_km: Field) -> Errors:
    """From the mean products of errors some hours apart, and some kilometres apart."""
    errors, hours = error(observed, estimate), observed.shape[1]
    known, errors = np.isfinite(errors), np.nan_to_num(errors)
    products, counts = (
        np.array([np.sum(one[:, lag:] * one[:, : max(hours - lag, 0)]) for lag in LAGS])
        for one in (errors, known)
    )
    weights = np.sqrt(counts) / (1 + LAGS)  # The first hours matter most to a forecast.
    designs = (np.column_stack([LAGS >= 0, np.exp(-LAGS / fading), LAGS == 0]) for fading in FADING_HOURS)
    fits = [nnls(design * weights[:, None], products / np.maximum(counts, 1) * weights) for design in designs]
    best = np.argmin([miss for _, miss in fits])
    storm, hourly, noise = np.maximum(np.sqrt(fits[best][0]), LEAST_DEVIATION).tolist()

    peaks = error(*(one.max(axis=1, where=known, initial=0) for one in (observed, estimate)))[
        known.any(axis=1)
    ]
    fitted = Errors(
        *(usual.site, storm, hourly, noise, float(FADING_HOURS[best]), usual.shared, usual.length_km),
        *(float(peaks.mean()), float(peaks.std())),
    )
    products, counts = (np.triu(np.einsum("sti,stj->ij", one, one), 1) for one in (errors, known * 1.0))
    if np.count_nonzero(counts) < FEWEST_STATIONS:
        return fitted
    kernels = np.exp(-between_km / LENGTHS_KM[:, None, None])
    agreement, norm = (kernels * products).sum(axis=(1, 2)), (kernels**2 * counts).sum(axis=(1, 2))
    best = np.argmax(agreement / np.sqrt(norm))
    shared = np.clip(agreement[best] / norm[best] / (storm**2 + hourly**2), 0, MOST_SHARED)
    return replace(fitted, shared=float(shared), length_km=float(LENGTHS_KM[best]))
