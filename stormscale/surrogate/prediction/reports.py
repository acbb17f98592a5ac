"""Checking the reports given to `predict` against what the track alone makes likely."""

import logging

import numpy as np
import pandas as pd

from stormscale.errors import listing
from stormscale.features.cases import Domain, Drivers
from stormscale.features.diagnosis import WRF, Reference, find_faults
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import Model
from stormscale.surrogate.places import Places
from stormscale.surrogate.stations.correction import CorrectedModel
from stormscale.surrogate.stations.readings import Readings, thinned

log = logging.getLogger(__name__)

GRID_SCALE = WRF._replace(name="the track's", least_reports=1, clock="--timezone", units="--units")
# A station whose exposure is known should read about what is expected of it.
EXPOSED = GRID_SCALE._replace(usual_ratio=(0.6, 1.4), highest_ratio=1.75)


def faulty_stations(model: Model, domain: Domain, drivers: Drivers) -> list[str]:
    """The stations whose unit or clock seems wrong. A notice names them, and any wild sensor."""
    observed, stations = Readings.reported(drivers), domain.stations
    alone = Readings.of(Places.of_stations(domain).predict(model, thinned(drivers, 0)))
    expected, reference = _expected(model, alone)
    hours = {"wind_speed": observed.speed, "expected": expected}
    index = pd.MultiIndex.from_product([drivers.times, stations["station"]], names=["time", "station"])
    pairs = pd.DataFrame({name: values.ravel() for name, values in hours.items()}, index)
    pairs = pairs.groupby(["time", "station"]).mean().reset_index().merge(stations[["station", "name"]])
    names, faulty = stations.set_index("station")["name"], list[str]()
    for fault in find_faults(pairs.assign(storm=drivers.storm), reference):
        log.warning("%s The reports of %s are not used.", fault.message, listing(names[fault.stations]))
        faulty += fault.stations
    if isinstance(model, CorrectedModel):
        sound = Readings.reported(drivers.without(names.index.isin(faulty)))
        ignored = (
            pd.DataFrame(model.correction.ignored(sound, alone), drivers.times, names)
            .groupby(level=0)
            .all()
            .sum()
        )
        if ignored.any():
            counts = (f"{name} ({count} h)" for name, count in ignored[ignored > 0].items())
            log.warning("Set aside, as it reads 0 or the other stations contradict it: %s.", listing(counts))
    return faulty


def _expected(model: Model, alone: Readings) -> tuple[Field, Reference]:
    if isinstance(model, CorrectedModel):
        stations = range(alone.speed.shape[1])
        readings = np.column_stack([model.anemometer(alone[:, station], station)[0] for station in stations])
        if np.isfinite(readings).all():
            return readings, EXPOSED
    return alone.speed, GRID_SCALE
