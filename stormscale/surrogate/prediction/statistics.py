"""All that is given of one storm, worked out for a few places at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stormscale.geo.wind import from_direction
from stormscale.settings.prediction import Question
from stormscale.site.errors import Estimate
from stormscale.site.model import GUST, MEAN, StationWinds
from stormscale.surrogate.model import Wind
from stormscale.surrogate.prediction.footprint import counted_members, footprint
from stormscale.surrogate.prediction.odds import hourly_interval, last_hours, odds, sample_wind
from stormscale.surrogate.prediction.scenario import Scenario
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.surrogate.stations.readings import Readings

VARIABLES = {"wind": "wind_speed", "mean": MEAN, "gust": GUST}
VALUES_AT_ONCE = 2**22
# The least number of series that odds come from.
SERIES_AT_POINTS, SERIES_ON_MAPS = 500, 100

type Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Statistics:
    """Odds are given if the question says what they are `on`. A map has anemometers only then."""

    local: LocalWind
    scenario: Scenario
    question: Question

    def arrays(self) -> tuple[Arrays, Arrays]:
        """The hourly wind with its footprint, and the odds. The last axis is that of the places."""
        series = len(self.scenario.members) * (self._draws if self.question.on or self._is_uncertain else 1)
        size = max(VALUES_AT_ONCE // (series * len(self.scenario.hours)), 1)
        whole: tuple[Arrays, Arrays] = {}, {}
        for start in range(0, len(self.local), size):
            for arrays, part in zip(whole, self._at(self.local[start : start + size]), strict=True):
                for name, values in part.items():
                    if not start:
                        kind = np.float32 if values.dtype.kind == "f" else values.dtype
                        arrays[name] = np.empty((*values.shape[:-1], len(self.local)), kind)
                    arrays[name][..., start : start + size] = values
        return whole

    @property
    def _is_uncertain(self) -> bool:
        return self.local.points is not None and len(self.scenario.members) > 1

    @property
    def _draws(self) -> int:
        return -(
            -(SERIES_ON_MAPS if self.local.points is None else SERIES_AT_POINTS) // len(self.scenario.members)
        )

    def _at(self, local: LocalWind) -> tuple[Arrays, Arrays]:
        scenario, question, times = (
            self.scenario,
            self.question,
            self.scenario.times.to_numpy("datetime64[ns]"),
        )
        with_lead_in = scenario.wind(local)
        wind = with_lead_in[:, -len(times) :]
        arrays = footprint(wind, scenario.finished, question.threshold)
        arrays["peak_time"] = times[arrays["wind_speed"].argmax(axis=0)]
        if local.points is not None:
            arrays["wind_from_direction"] = from_direction(arrays["eastward_wind"], arrays["northward_wind"])
        elif not question.on:
            return arrays, {}
        on, series = VARIABLES.get(question.on or "", ""), {}
        for name, estimate in self._estimates(local, with_lead_in).items():
            if name == on or len(wind.speed) > 1:
                series[name] = estimate.sample(np.random.default_rng([question.seed, 1]), self._draws)
            bounds = hourly_interval(series[name]) if len(wind.speed) > 1 else np.vstack(estimate.interval())
            arrays[name], (arrays[f"{name}_lower"], arrays[f"{name}_upper"]) = (
                np.nanmean(estimate.value, 0),
                bounds,
            )
        if not on:
            return arrays, {}
        if on not in series:
            random = np.random.default_rng([question.seed, 1])
            series[on] = sample_wind(wind, local.sites.model.errors[MEAN], random, self._draws)
        counted = counted_members(np.fmax.reduce(wind.speed, axis=1), scenario.finished)
        found = odds(series[on], counted, times, question.threshold)
        return arrays, found | {"peak_time": times[arrays[on].argmax(axis=0)]}

    def _estimates(self, local: LocalWind, wind: Wind) -> dict[str, Estimate]:
        """Sites that follow the reports start from the track alone, or reports would count twice."""
        readings = Readings.of(self.scenario.wind(local, alone=True) if self._reports else wind)
        found = local.sites.estimate(readings.speed, readings.direction, self._reports)
        return {name: last_hours(one, len(self.scenario.times)) for name, one in found.items()}

    @cached_property
    def _reports(self) -> StationWinds | None:
        observed = self.scenario.anemometers(self.scenario.hours)
        is_used = self.local.sites.model.stations and not self.local.model.needs_stations
        if not (is_used and np.isfinite(list(observed.values())).any()):
            return None
        alone = Readings.of(self.scenario.wind(self.local.at_stations(), alone=True))
        return StationWinds(alone.speed, alone.direction, observed)
