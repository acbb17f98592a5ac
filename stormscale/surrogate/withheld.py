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
from stormscale.surrogate.bootstrap import bootstrap
from stormscale.surrogate.evaluation import SHARES, thinned, without
from stormscale.surrogate.field.correction import Correction, distances_between_stations
from stormscale.surrogate.field.exposure import HARMONICS, Exposure
from stormscale.surrogate.field.model import FieldModel
from stormscale.surrogate.field.readings import Readings, has_reports
from stormscale.surrogate.model import Model, Wind

# More stations, or more validation storms, than this are withheld several at a time.
MOST_FOLDS = 12

# What may be known of the withheld site from other storms, and the harmonics of that exposure.
OWN = {"own": 0, "own by direction": HARMONICS}

KEYS = ["split", "model", "stations", "gain"]
COLUMNS = [*KEYS, "storm", "station", "time", "observed", "estimate", "lower", "upper"]
SUMS = len(fields(Sums))


@dataclass(frozen=True)
class _Storm:
    """A storm at the stations, with the estimates that use no report, and `field`'s interval without any."""

    drivers: Drivers
    observed: Readings
    wrf: Readings
    parametric: Readings
    prior: Readings
    bounds: tuple[Field, Field]

    @classmethod
    def of(cls, domain: Domain, field: Model, parametric: Model, case: Case) -> Self:
        def at_stations(wind: Wind, speed: Field) -> Readings:
            return Readings.at_stations(domain, speed, wind.eastward, wind.northward)

        plain, alone = (model.predict(thinned(case.drivers, 0)) for model in (parametric, field))
        return cls(
            case.drivers,
            Readings.reported(case.drivers),
            Readings.of_wrf(domain, case),
            at_stations(plain, plain.speed),
            at_stations(alone, alone.speed),
            (at_stations(alone, alone.lower).speed, at_stations(alone, alone.upper).speed),
        )


def estimates(
    domain: Domain,
    field: FieldModel,
    parametric: Model,
    training: Sequence[Case],
    validation: Sequence[Case],
    test: Sequence[Case],
) -> pd.DataFrame:
    """Every model's estimate of every report in the validation and test storms, in `COLUMNS`.

    `stations` is how many of the other stations report. `gain` is what is known of the site: "none", the
    "typical" gain of the others, or its `OWN`. All that comes from reports is learned without the storm
    that is scored, and never from a test storm. With no gain, the bounds are those of WRF's wind, and are
    given only where no station takes part, as the others were calibrated with the withheld one. With a
    gain they are those of the anemometer's wind.
    """
    early, checked, tested = (
        [_Storm.of(domain, field, parametric, case) for case in cases if has_reports(case)]
        for cases in (training, validation, test)
    )
    turns = [("validation", checked[fold::MOST_FOLDS]) for fold in range(min(len(checked), MOST_FOLDS))]
    tables = []
    for split, scored in [*turns, ("test", tested)]:
        history = [storm for storm in early + checked if not any(storm is other for other in scored)]
        for fold in range(min(len(domain.stations), MOST_FOLDS) if scored else 0):
            withheld = np.arange(fold, len(domain.stations), MOST_FOLDS)
            rows = _Turn(domain, field.calibration.missed, history, withheld).rows(scored)
            tables += [{"split": split} | row for row in rows]
    table = pd.DataFrame(tables, columns=COLUMNS).explode(COLUMNS[6:], ignore_index=True)
    types = (
        dict.fromkeys(COLUMNS[:6], str) | {"time": "datetime64[s]"} | dict.fromkeys(COLUMNS[7:], np.float32)
    )
    return table.astype(types).dropna(subset=["observed", "estimate"], ignore_index=True)


class _Turn:
    """What can be learned from some storms while some stations are withheld."""

    def __init__(
        self, domain: Domain, missed: Field, history: Sequence[_Storm], withheld: NDArray[np.intp]
    ) -> None:
        self.names, self.history, self.withheld = domain.stations["station"].to_numpy(), history, withheld
        others = Readings.join(
            (Readings.reported(without(s.drivers, withheld)) for s in history), len(self.names)
        )
        wrf = Readings.join((storm.wrf for storm in history), len(self.names))
        self.correction = Correction.fit(distances_between_stations(domain), others, wrf, missed)
        self.typical = Exposure.fit(others.speed, wrf, harmonics=0)

    def rows(self, scored: Sequence[_Storm]) -> Iterator[dict[str, Any]]:
        """A row of series for each storm, withheld station, model and gain."""
        past = [self._winds(storm, {"all": 1.0}) for storm in self.history]
        present = [self._winds(storm, SHARES) for storm in scored]
        for place, station in enumerate(self.withheld):
            gains = {
                model: self._gains(station, [winds[model, "all"][:, [place]] for winds in past])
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
                        if (model, share, gain) == ("field", "none", "none"):
                            series = series[0], storm.bounds[0][:, station], storm.bounds[1][:, station]
                        if (model, gain) != ("inverse-distance", "typical"):
                            yield (
                                known
                                | {"model": model, "stations": share, "gain": gain}
                                | dict(zip(COLUMNS[8:], series, strict=True))
                            )

    def _gains(self, station: int, past: Sequence[Readings]) -> dict[str, Exposure]:
        """The exposures that there is enough history for."""
        observed, wind = (
            Readings.join((s.observed[:, [station]] for s in self.history), 1),
            Readings.join(past, 1),
        )
        own = {name: Exposure.fit(observed.speed, wind, harmonics) for name, harmonics in OWN.items()}
        learned = {
            name: one for name, one in ({"typical": self.typical} | own).items() if np.isfinite(one.lower)
        }
        return {"none": Exposure()} | learned

    def _winds(self, storm: _Storm, shares: Mapping[str, float]) -> dict[tuple[str, str], Readings]:
        """The estimates at the withheld stations, by model and by the share of the others that report."""
        distance_km, prior = self.correction.between_km[:, self.withheld], storm.prior[:, self.withheld]
        winds = {
            ("wrf", "all"): storm.wrf[:, self.withheld],
            ("parametric", "all"): storm.parametric[:, self.withheld],
        }
        for name, share in shares.items():
            others = Readings.reported(thinned(without(storm.drivers, self.withheld), share))
            winds["inverse-distance", name] = Readings(
                _inverse_distance(others.speed, distance_km), prior.direction
            )
            winds["field", name] = self.correction.apply(
                prior, distance_km, storm.drivers.times, others, storm.prior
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
    totals = np.zeros((len(storm_names), len(names), SUMS + 2))
    for pair in set(zip(storms, stations, strict=True)):
        observed, estimate, lower, upper = series[(storms == pair[0]) & (stations == pair[1])].T
        inside = (lower <= observed) & (observed <= upper)
        totals[pair] = *astuple(Sums.of(observed, estimate)), inside.sum(), np.isfinite(lower).sum()
    return totals.reshape(len(totals), -1)


def _measures(pooled: Field) -> dict[str, float]:
    by_station = pooled.reshape(-1, SUMS + 2)
    *sums, inside, bounded = by_station.sum(axis=0).tolist()
    errors = Sums(*sums).scores()
    correlations = [r for row in by_station[:, :SUMS].tolist() if np.isfinite(r := Sums(*row).scores()["r"])]
    return {
        "r": sum(correlations) / len(correlations) if correlations else nan,
        **{name: errors[name] for name in ("rmse", "mae", "bias")},
        "coverage": inside / bounded if bounded else nan,
    }
