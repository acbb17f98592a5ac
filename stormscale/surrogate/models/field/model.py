"""The model `field`."""

from dataclasses import asdict, astuple, replace
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import Saved, State, Trainer, TrainingData, Wind
from stormscale.surrogate.models.field import training
from stormscale.surrogate.models.field.batches import hours_in
from stormscale.surrogate.models.field.budget import DISTILLATION_SHARE, member_steps
from stormscale.surrogate.models.field.calibration import Calibration, at_stations, correct
from stormscale.surrogate.models.field.descent import Hyperparameters
from stormscale.surrogate.models.field.distillation import distil
from stormscale.surrogate.models.field.estimator import EnsembleEstimator, Estimator
from stormscale.surrogate.models.field.interval import Interval
from stormscale.surrogate.stations.correction import CorrectedModel, Correction, distances_between_stations
from stormscale.surrogate.stations.exposure import Exposure
from stormscale.surrogate.stations.kriging import Kriging
from stormscale.surrogate.stations.readings import Readings, has_reports

KRIGINGS = ("speed", "direction")
GPU = 0.5


class FieldModel(CorrectedModel):
    """A network that follows the track, corrected by whichever stations report."""

    def __init__(self, estimator: Estimator, calibration: Calibration) -> None:
        self.estimator, self.calibration = estimator, calibration
        self.correction, self.error_variances = calibration.correction, calibration.error_variances

    @classmethod
    def prepare(cls, trainer: Trainer) -> dict[str, Any]:
        """Search, train the members side by side, and distil them into one network."""
        settings, chosen, search = trainer.data.settings, Hyperparameters(), pd.DataFrame()
        size = trainer.data.domain.lat.shape, hours_in(trainer.data.training)
        steps = member_steps(settings, *size, own_storms=training.has_own_storms(trainer.data))
        if settings.trials > 1:
            space, longest = training.search_space(settings.trials, steps)
            search = trainer.search("search", training.trial, (longest,), space, gpu=GPU, reports=False)
            search = search.sort_values(
                ["step", "validation_rmse"], ascending=[False, True], ignore_index=True
            )
            chosen = Hyperparameters(**search.loc[0, list(space.ranges)])
        calls = {f"member-{seed}": (chosen, steps, seed) for seed in range(settings.members)}
        networks = trainer.map(training.train_member, calls, gpu=GPU, reports=False)
        if len(networks) > 1:
            networks = trainer.map(
                distil, {"distilled": (networks, ceil(DISTILLATION_SHARE * steps))}, gpu=GPU, reports=False
            )
        return {"network": networks[0], "search": search.assign(chosen=search.index == 0)}

    @classmethod
    def fit(cls, data: TrainingData, network: Saved, search: pd.DataFrame | None = None) -> Self:
        """Learn how far to trust the stations, and calibrate the interval."""
        estimator = Estimator(data.domain, [network.load()])
        model = cls(estimator, Calibration.fit(estimator, data))
        reported = (Readings.reported(case.drivers) for case in (*data.training, *data.validation))
        hours = np.isfinite(Readings.join(reported, len(data.domain.stations)).speed).sum(axis=0)
        model.tables = {
            "station_weights": model.stations().assign(hours=hours),
            "search": pd.DataFrame(search),
        }
        return model

    def predict(self, drivers: Drivers, cells: Cells) -> Wind:
        """The interval describes WRF's wind, not an anemometer's."""
        prior = self.estimator.estimate(drivers, cells)
        expected = at_stations(self.estimator, drivers) if has_reports(drivers) else None
        wind, situation = correct(self.correction, prior, self.estimator.domain, cells, drivers, expected)
        lower, upper = self.calibration.interval.bounds(wind.speed, situation)
        return replace(wind, lower=lower, upper=upper)

    def anemometer(self, wind: Readings, station: int | None = None) -> tuple[Field, Field, Field]:
        """A station with a history has its own exposure, and any other site that of the stations together.

        All is NaN if too few reports were there to learn from.
        """
        own = Exposure() if station is None else self.correction.exposures[station]
        for exposure in own, self.calibration.typical:
            if np.isfinite(exposure.lower):
                return exposure.read(wind)
        return wind.speed * np.nan, wind.speed * np.nan, wind.speed * np.nan

    def stations(self) -> pd.DataFrame:
        """What was learned of each station.

        `gain` is its speed over the model's, `veer_deg` its clockwise turn from the model's direction, and
        `trust` the share of a departure of its speed that the model would follow if it reported alone.
        """
        speed, direction = self.correction.krigings
        return self.estimator.domain.stations.reindex(columns=["station", "name"]).assign(
            gain=[exposure.terms[0] for exposure in self.correction.exposures],
            veer_deg=np.degrees(direction.offset),
            noise=np.sqrt(speed.noise),
            trust=speed.variances.sum() / (speed.variances.sum() + speed.noise),
        )

    def state(self) -> State:
        learned = self.calibration
        groups = {f"member{number}": arrays for number, (arrays, _) in enumerate(self.estimator.states)}
        groups |= dict(zip(KRIGINGS, map(asdict, learned.correction.krigings), strict=True))
        groups |= {
            "interval": asdict(learned.interval),
            "stations": {"missed": learned.error_variances},
        }
        arrays = {
            f"{group}/{name}": np.asarray(one) for group in groups for name, one in groups[group].items()
        }
        for number, exposure in enumerate([*learned.correction.exposures, learned.typical]):
            arrays[f"exposures/{number}"] = np.hstack(astuple(exposure))
        return arrays, {"members": [settings for _, settings in self.estimator.states], "distilled": True}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        arrays, settings = state
        groups: dict[str, dict[str, Any]] = {}
        for path, values in arrays.items():
            group, name = path.split("/")
            groups.setdefault(group, {})[name] = values
        rows = (groups["exposures"][str(number)].tolist() for number in range(len(domain.stations) + 1))
        *exposures, typical = (Exposure(tuple(row[:-2]), *row[-2:]) for row in rows)
        krigings = [Kriging(**groups[name]) for name in KRIGINGS]
        correction = Correction(distances_between_stations(domain), exposures, krigings)
        calibration = Calibration(
            arrays["stations/missed"], correction, typical, Interval(**groups["interval"])
        )
        members = [(groups[f"member{number}"], one) for number, one in enumerate(settings["members"])]
        return cls(
            (Estimator if settings.get("distilled") else EnsembleEstimator)(domain, members), calibration
        )
