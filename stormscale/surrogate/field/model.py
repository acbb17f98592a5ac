"""The model `field`."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import Self

import numpy as np
import pandas as pd

from stormscale.features.cases import Case, Domain, Drivers
from stormscale.geo.sphere import Field
from stormscale.geo.wind import components
from stormscale.surrogate.field.calibration import Calibration, Places, correct
from stormscale.surrogate.field.correction import Correction, distances_between_stations
from stormscale.surrogate.field.ensemble import Ensemble
from stormscale.surrogate.field.exposure import Exposure
from stormscale.surrogate.field.interval import Interval
from stormscale.surrogate.field.kriging import Kriging
from stormscale.surrogate.field.readings import Readings
from stormscale.surrogate.model import State, Wind

KRIGINGS = ("speed", "direction")


class FieldModel:
    """An ensemble of networks that follows the track, corrected by whichever stations report."""

    def __init__(self, ensemble: Ensemble, calibration: Calibration) -> None:
        self.ensemble, self.calibration = ensemble, calibration
        self.places = Places.of(ensemble.domain, slice(None))

    @classmethod
    def fit(
        cls,
        domain: Domain,
        members: Sequence[State],
        training: Sequence[Case],
        validation: Sequence[Case],
        *,
        device: str = "cpu",
    ) -> Self:
        """Join trained networks, learn how far to trust the stations, and calibrate the interval."""
        ensemble = Ensemble(domain, members, device)
        return cls(ensemble, Calibration.fit(ensemble, training, validation))

    def predict(self, drivers: Drivers) -> Wind:
        """The wind at every cell. The interval describes WRF's wind, not an anemometer's."""
        wind, situation = correct(
            self.calibration.correction, self.ensemble.estimate(drivers), self.places, drivers
        )
        bounds = self.calibration.interval.bounds(wind.speed, situation)
        quantities = wind.speed, *components(wind.speed, wind.direction), *bounds
        return Wind(
            *(one.reshape(-1, *self.ensemble.domain.lat.shape).astype(np.float32) for one in quantities)
        )

    def anemometer(
        self, speed: Field, direction: Field, station: str | None = None
    ) -> tuple[Field, Field, Field]:
        """What an anemometer would read in this model's wind, and the bounds of a 90% interval of that.

        A station with a history has its own exposure, and any other site that of the stations together.
        All is NaN if too few reports were there to learn from.
        """
        known = dict(
            zip(self.ensemble.domain.stations["station"], self.calibration.correction.exposures, strict=True)
        )
        for exposure in known.get(station, Exposure()), self.calibration.typical:
            if np.isfinite(exposure.lower):
                return exposure.read(Readings(speed, direction))
        return speed * np.nan, speed * np.nan, speed * np.nan

    def stations(self) -> pd.DataFrame:
        """What was learned of each station.

        `gain` is its speed over WRF's, `veer_deg` its clockwise turn from WRF's direction, and `trust` the
        share of a departure of its speed that the model would follow if it reported alone.
        """
        correction = self.calibration.correction
        speed, direction = correction.krigings
        return self.ensemble.domain.stations.reindex(columns=["station", "name"]).assign(
            hours=self.calibration.hours,
            gain=[exposure.terms[0] for exposure in correction.exposures],
            veer_deg=np.degrees(direction.offset),
            noise=np.sqrt(speed.noise),
            trust=speed.variances.sum() / (speed.variances.sum() + speed.noise),
        )

    def state(self) -> State:
        learned = self.calibration
        groups = {f"member{number}": arrays for number, (arrays, _) in enumerate(self.ensemble.members)}
        groups |= dict(zip(KRIGINGS, map(asdict, learned.correction.krigings), strict=True))
        groups |= {
            "interval": asdict(learned.interval),
            "stations": {"missed": learned.missed, "hours": learned.hours},
        }
        arrays = {f"{group}/{name}": values for group in groups for name, values in groups[group].items()}
        for number, exposure in enumerate([*learned.correction.exposures, learned.typical]):
            arrays[f"exposures/{number}"] = np.hstack(astuple(exposure))
        return arrays, {"members": [settings for _, settings in self.ensemble.members]}

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        arrays, settings = state
        groups: dict[str, dict[str, Field]] = {}
        for path, values in arrays.items():
            group, name = path.split("/")
            groups.setdefault(group, {})[name] = values
        rows = (groups["exposures"][str(number)].tolist() for number in range(len(domain.stations) + 1))
        *exposures, typical = (Exposure(tuple(row[:-2]), *row[-2:]) for row in rows)
        krigings = [Kriging(**groups[name]) for name in KRIGINGS]
        correction = Correction(distances_between_stations(domain), exposures, krigings)
        missed, hours = (arrays[f"stations/{name}"] for name in ("missed", "hours"))
        calibration = Calibration(missed, correction, typical, Interval(**groups["interval"]), hours)
        members = [(groups[f"member{number}"], one) for number, one in enumerate(settings["members"])]
        return cls(Ensemble(domain, members, "cpu"), calibration)
