"""Checking the reports given to `predict` against what the track alone makes likely."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from stormscale.errors import listing
from stormscale.features.diagnosis import WRF, Reference, find_faults
from stormscale.geo.sphere import Field
from stormscale.site.model import GUST, MEAN
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.prediction.scenario import Scenario
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.surrogate.stations.correction import CorrectedModel
from stormscale.surrogate.stations.readings import Readings
from stormscale.tracks.series import Mask

log = logging.getLogger(__name__)

GRID_SCALE = WRF._replace(name="the track's", least_reports=1, clock="--timezone", units="--units")
# A station whose exposure is known should read about what is expected of it.
EXPOSED = GRID_SCALE._replace(usual_ratio=(0.6, 1.4), highest_ratio=1.75)
# Reports are checked against the mean of so many members.
CHECKED_MEMBERS = 10


def screened(scenario: Scenario, local: LocalWind) -> Scenario:
    """Without the reports whose unit or clock seems wrong. A notice names them, and any wild sensor."""
    local, track = local.at_stations(), scenario.track[scenario.track["track"] < CHECKED_MEMBERS]
    times = scenario.life[scenario.life.isin(track["time"][track["near"]])]
    if not np.isfinite(list((observed := scenario.anemometers(times)).values())).any():
        return scenario
    wind = replace(scenario, times=times, track=track, members=scenario.members[:CHECKED_MEMBERS]).wind(
        local, alone=True
    )
    fields = np.array([wind.speed, wind.eastward, wind.northward])[:, :, -len(times) :]
    alone = Readings.of(Wind.of(*fields.mean(axis=1, where=np.isfinite(fields[0]))))
    stations, model = local.domain.stations, local.model
    faulty = _faulty("reports", times, stations, observed[MEAN], *_expected(model, alone))
    gusts, expected = (
        np.where(faulty, np.nan, observed[GUST]),
        local.sites.estimate(alone.speed, alone.direction),
    )
    faulty_gusts = faulty | _faulty("gusts", times, stations, gusts, expected[GUST].value, EXPOSED)
    if isinstance(model, CorrectedModel):
        sound = Readings(np.where(faulty, np.nan, observed[MEAN]), alone.direction)
        ignored = pd.Series(model.correction.ignored(sound, alone).sum(axis=0), stations["name"])
        if ignored.any():
            counts = (f"{name} ({count} h)" for name, count in ignored[ignored > 0].items())
            log.warning("Set aside, as it reads 0 or the other stations contradict it: %s.", listing(counts))
    return replace(
        scenario,
        observed=np.where(faulty[:, None], np.nan, scenario.observed),
        gusts=np.where(faulty_gusts, np.nan, scenario.gusts),
    )


def _faulty(
    what: str,
    times: pd.DatetimeIndex,
    stations: pd.DataFrame,
    observed: Field,
    expected: Field,
    by: Reference,
) -> Mask:
    pairs = pd.DataFrame({"storm": "", "time": times}).merge(stations[["station", "name"]], "cross")
    names, faulty = stations.set_index("station")["name"], list[str]()
    for fault in find_faults(pairs.assign(wind_speed=observed.ravel(), expected=expected.ravel()), by):
        log.warning("%s The %s of %s are not used.", fault.message, what, listing(names[fault.stations]))
        faulty += fault.stations
    return names.index.isin(faulty)


def _expected(model: Model, alone: Readings) -> tuple[Field, Reference]:
    if isinstance(model, CorrectedModel):
        stations = range(alone.speed.shape[1])
        readings = np.column_stack([model.anemometer(alone[:, station], station)[0] for station in stations])
        if np.isfinite(readings).all():
            return readings, EXPOSED
    return alone.speed, GRID_SCALE
