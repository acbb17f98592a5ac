"""From storms' peaks to return levels, as labelled arrays, and to the leading storms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale.site.errors import Estimate, with_error
from stormscale.site.model import GUST
from stormscale.site.return_levels import Peaks, widened
from stormscale.stages.hazard.peaks import DIRECTIONS, WINDS, Arrays
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.tracks.catalogues import Catalogue

LEADING_STORMS = 20


@dataclass(frozen=True)
class Sample:
    """The `peaks` of a catalogue's storms at some places."""

    local: LocalWind
    catalogue: Catalogue
    peaks: Arrays
    seed: int

    def levels(self, periods: Sequence[float], direction: int | None = None) -> xr.Dataset:
        """On (point, variable, return_period), for all winds or for those from one of `DIRECTIONS`."""
        found = []
        for number, name in enumerate(WINDS):
            speed = (
                self.peaks[name] if direction is None else self.peaks["by_direction"][..., number, direction]
            )
            peaks = self._scattered(name, speed.astype(np.float32))
            levels = peaks.fitted(periods, self.seed)
            if name in self._estimates:
                levels = widened(levels, *self._estimates[name].lasting_interval(levels[0])) * (levels[2] > 0)
            share = peaks.share(self.peaks["beyond"], levels[0]) + (0 if self.local.envelope else np.nan)
            found.append([*levels, peaks.empirical(periods), share])
        names = "value", "lower", "upper", "empirical", "share_beyond_training"
        columns = zip(names, np.transpose(found, (1, 3, 0, 2)).round(2), strict=True)
        return xr.Dataset(
            {name: (("point", "variable", "return_period"), values) for name, values in columns},
            {"variable": list(WINDS), "return_period": list(periods)},
        )

    def by_direction(self, periods: Sequence[float]) -> xr.Dataset:
        """A fit to one direction's few storms must not pass the fit to all."""
        sectors = [self.levels(periods, number) for number in range(len(DIRECTIONS))]
        levels = xr.concat(sectors, pd.Index(DIRECTIONS, name="direction"))[["value", "lower", "upper"]]
        return levels.where(levels < (whole := self.levels(periods)), whole[list(levels)])

    def events(self) -> pd.DataFrame:
        """At each point, the storms as given that bring the highest gusts. `event` is the storm's index."""
        assert self.local.points is not None
        events = self.catalogue.events.query("copy == 0")
        storm = np.argsort(-self.peaks[GUST][: len(events)], axis=0, kind="stable")[:LEADING_STORMS].T
        place, rank = np.indices(storm.shape).reshape(2, -1)
        at = storm.ravel(), place
        time = pd.to_datetime(self.peaks["hour"][at].astype("datetime64[h]"), utc=True)
        table = pd.DataFrame(
            {
                "point": self.local.points["point"].to_numpy()[place],
                "rank": rank + 1,
                "storm": events["name"].to_numpy()[at[0]],
                "time": pd.NaT if self.catalogue.synthetic else time,
                **{name: self.peaks[name][at].astype(float).round(1) for name in WINDS[::-1]},
                "wind_from_direction": self.peaks["direction"][at].astype(float).round(),
                "beyond_training": self.peaks["beyond"][at] if self.local.envelope else None,
                "event": events.index[at[0]],
            }
        )
        return table[table[GUST] > 0]

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        """Only their errors are of use."""
        calm = np.zeros((1, len(self.local)), np.float32)
        return self.local.sites.estimate(calm, calm)

    def _scattered(self, name: str, speed: NDArray[Any]) -> Peaks:
        """An anemometer's scatter includes the surrogate's. A plain vortex's own wind has none."""
        catalogue = self.catalogue
        draw = catalogue.events["scatter"].to_numpy(np.float32)[:, None]
        drawn = speed
        if estimate := self._estimates.get(name):
            drawn = with_error(speed, estimate.errors.peak_bias + estimate.errors.peak * draw) * (speed > 0)
        elif self.local.envelope:
            drawn = speed * np.maximum(1 + self.peaks["deviation"] * draw, 0)
        return Peaks(drawn, catalogue.events["year"].to_numpy(), catalogue.years, catalogue.copies)
