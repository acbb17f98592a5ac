"""How close the models come to real stations, each withheld in turn from fitting and from prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from math import nan
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.scores import Sums
from stormscale.surrogate.evaluation.bootstrap import bootstrap
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.places import Places
from stormscale.surrogate.stations.correction import CorrectedModel, Correction, distances_between_stations
from stormscale.surrogate.stations.exposure import HARMONICS, Exposure
from stormscale.surrogate.stations.readings import SHARES, Readings, has_reports, thinned

# More stations, or more validation storms, than this are withheld several at a time.
MOST_FOLDS = 12

# What may be known of the withheld site from other storms, and the harmonics of that exposure.
OWN = {"own": 0, "own by direction": HARMONICS}

KEYS = ["split", "model", "stations", "gain"]
COLUMNS = [*KEYS, "storm", "station", "time", "observed", "estimate", "lower", "upper"]
SUM_COUNT = len(fields(Sums))


@dataclass(frozen=True)
class _Storm:
    """The stations' reports of a storm, WRF's wind there, and each model's from the best track alone."""

    drivers: Drivers
    observed: Readings
    winds: dict[str, Wind]

    @classmethod
    def of(cls, stations: Places, models: Mapping[str, Model], case: Case) -> Self:
        drivers = case.on_best_track().drivers
        winds = {name: stations.predict(model, thinned(drivers, 0)) for name, model in models.items()}
        return cls(drivers, Readings.reported(drivers), {"wrf": stations.wrf(case), **winds})


def estimates(
    domain: Domain,
    models: Mapping[str, Model],
    training: Sequence[Case],
    validation: Sequence[Case],
    test: Sequence[Case],
) -> pd.DataFrame:
    """Estimates of every report in the validation and test storms, in `COLUMNS`.

    A model that takes reports as inputs is left out, as it would have to be trained again for each station.

    `stations` is how many of the other stations report. `gain` is what is known of the site: "none", the
    "typical" gain of the others, or its `OWN`. All that comes from reports is learned without the storm
    that is scored, and never from a test storm. With no gain, the bounds are those of WRF's wind, and are
    given only where no station takes part, as the others were calibrated with the withheld one. With a
    gain they are those of the anemometer's wind.
    """
    corrected = {name: model for name, model in models.items() if isinstance(model, CorrectedModel)}
    models = {name: model for name, model in models.items() if name in corrected or not model.uses_stations}
    early, checked, tested = (
        [_Storm.of(Places.of_stations(domain), models, case) for case in cases if has_reports(case.drivers)]
        for cases in (training, validation, test)
    )
    turns = [("validation", checked[fold::MOST_FOLDS]) for fold in range(min(len(checked), MOST_FOLDS))]
    tables = []
    for split, scored in [*turns, ("test", tested)]:
        history = [storm for storm in early + checked if not any(storm is other for other in scored)]
        for fold in range(min(len(domain.stations), MOST_FOLDS) if scored else 0):
            withheld = np.arange(fold, len(domain.stations), MOST_FOLDS)
            rows = _Turn(domain, corrected, history, withheld).rows(scored)
            tables += [{"split": split} | row for row in rows]
    table = pd.DataFrame(tables, columns=COLUMNS).explode(COLUMNS[6:], ignore_index=True)
    types = (
        dict.fromkeys(COLUMNS[:6], str) | {"time": "datetime64[s]"} | dict.fromkeys(COLUMNS[7:], np.float32)
    )
    return table.astype(types).dropna(subset=["observed", "estimate"], ignore_index=True)


class _Turn:
    """What can be learned from some storms while some stations are withheld."""

    def __init__(
        self,
        domain: Domain,
        corrected: Mapping[str, CorrectedModel],
        history: Sequence[_Storm],
        withheld: NDArray[np.intp],
    ) -> None:
        self.names, self.history, self.withheld = domain.stations["station"].to_numpy(), history, withheld
        self.between_km = distances_between_stations(domain)
        self.others = Readings.join(
            (Readings.reported(s.drivers.without(withheld)) for s in history), len(self.names)
        )
        self.corrections = {
            name: Correction.fit(self.between_km, self.others, self._past(name), model.error_variances)
            for name, model in corrected.items()
        }

    def _past(self, model: str) -> Readings:
        return Readings.join((Readings.of(storm.winds[model]) for storm in self.history), len(self.names))

    def rows(self, scored: Sequence[_Storm]) -> Iterator[dict[str, Any]]:
        """A row of series for each storm, withheld station, model and gain."""
        past = [self._winds(storm, {"all": 1.0}) for storm in self.history]
        present = [self._winds(storm, SHARES) for storm in scored]
        typical = {model: Exposure.fit(self.others.speed, self._past(model), 0) for model in scored[0].winds}
        for place, station in enumerate(self.withheld):
            gains = {
                model: self._gains(
                    station,
                    typical.get(model, Exposure()),
                    [winds[model, "all"][:, [place]] for winds in past],
                )
                for model in {model for model, _ in present[0]}
            }
            for storm, winds in zip(scored, present, strict=True):
                known = {"storm": storm.drivers.storm, "station": self.names[station]}
                known |= {
                    "time": storm.drivers.times.to_numpy(),
                    "observed": storm.observed.speed[:, station],
                }
                for (model, share), wind in winds.items():
                    for gain, exposure in gains[model].items():
                        series = exposure.read(wind[:, place])
                        if (share, gain) == ("none", "none") and model in self.corrections:
                            alone = storm.winds[model][:, station]
                            series = series[0], alone.lower, alone.upper
                        labels = {"model": model, "stations": share, "gain": gain}
                        yield known | labels | dict(zip(COLUMNS[8:], series, strict=True))

    def _gains(self, station: int, typical: Exposure, past: Sequence[Readings]) -> dict[str, Exposure]:
        """The exposures that there is enough history for."""
        observed, wind = (
            Readings.join((s.observed[:, [station]] for s in self.history), 1),
            Readings.join(past, 1),
        )
        own = {name: Exposure.fit(observed.speed, wind, harmonics) for name, harmonics in OWN.items()}
        learned = {name: one for name, one in ({"typical": typical} | own).items() if np.isfinite(one.lower)}
        return {"none": Exposure()} | learned

    def _winds(self, storm: _Storm, shares: Mapping[str, float]) -> dict[tuple[str, str], Readings]:
        """The estimates at the withheld stations, by model and by the share of the others that report."""
        distance_km = self.between_km[:, self.withheld]
        alone = {model: Readings.of(wind) for model, wind in storm.winds.items()}
        winds = {(model, "all"): wind[:, self.withheld] for model, wind in alone.items()}
        direction = alone[next(iter(self.corrections), "wrf")].direction[:, self.withheld]
        for name, share in shares.items():
            others = Readings.reported(thinned(storm.drivers.without(self.withheld), share))
            winds["inverse-distance", name] = Readings(
                _inverse_distance(others.speed, distance_km), direction
            )
            for model, correction in self.corrections.items():
                prior = alone[model][:, self.withheld]
                winds[model, name] = correction.apply(
                    prior, distance_km, storm.drivers.clock, others, alone[model]
                )
        return winds


def _inverse_distance(speed: Field, distance_km: Field) -> Field:
    """The mean of the stations that report, weighted by 1 / distance², and NaN when none does."""
    weights = 1 / np.maximum(distance_km, 0.01) ** 2
    total = np.isfinite(speed) @ weights
    return np.nan_to_num(speed) @ weights / np.where(total > 0, total, nan)


def scores(estimates: pd.DataFrame) -> pd.DataFrame:
    """A row for each of `KEYS`, with storm-wise intervals.

    `r` is the mean of the stations' own correlations; the other scores pool all reports. `interval` says
    whose wind the interval describes, and `coverage` is the share of the reports that lie in it.
    """
    rows = []
    for keys, table in estimates.groupby(KEYS, sort=False):
        row = dict(zip(KEYS, keys, strict=True)) | {"storms": table["storm"].nunique(), "n": len(table)}
        whose = "wrf" if row["gain"] == "none" else "anemometer"
        row["interval"] = whose if table["lower"].notna().any() else ""
        rows.append(row | bootstrap(_totals(table), _measures))
    return pd.DataFrame(rows)


def _totals(table: pd.DataFrame) -> Field:
    """For each storm and station: its `Sums`, the reports inside an interval, and those that have one."""
    (storms, storm_names), (stations, names) = (table[column].factorize() for column in ("storm", "station"))
    series = table[COLUMNS[7:]].to_numpy()
    totals = np.zeros((len(storm_names), len(names), SUM_COUNT + 2))
    for pair in set(zip(storms, stations, strict=True)):
        observed, estimate, lower, upper = series[(storms == pair[0]) & (stations == pair[1])].T
        inside = (lower <= observed) & (observed <= upper)
        totals[pair] = *astuple(Sums.of(observed, estimate)), inside.sum(), np.isfinite(lower).sum()
    return totals.reshape(len(totals), -1)


def _measures(pooled: Field) -> dict[str, float]:
    by_station = pooled.reshape(-1, SUM_COUNT + 2)
    *sums, inside, bounded = by_station.sum(axis=0).tolist()
    errors, own = Sums(*sums).scores(), by_station[:, :SUM_COUNT].tolist()
    correlations = [r for row in own if np.isfinite(r := Sums(*row).scores()["r"])]
    return {
        "r": sum(correlations) / len(correlations) if correlations else nan,
        **{name: errors[name] for name in ("rmse", "mae", "bias")},
        "coverage": inside / bounded if bounded else nan,
    }
