"""Scoring the models on one storm's run, and what each is given for that."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from stormscale.features.cases import Case, Cells, Domain
from stormscale.surrogate.evaluation.scores import cell_totals, totals
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.stations.readings import SHARES, thinned

SCORE_KEYS = ["model", "main", "track", "stations"]


class Scored(NamedTuple):
    """Rows of `SCORE_KEYS` and `TOTALS`; and by model, `cell_totals` and wind from the main inputs."""

    totals: pd.DataFrame
    cells: dict[str, NDArray[Any]]
    winds: dict[str, Wind]


def score_cells(
    domain: Domain, models: Mapping[str, Model], case: Case, cells: Cells, wrf: Wind, *, thorough: bool
) -> Scored:
    """The main inputs show a model's own error: the track that it learned from, and any reports it needs.

    A `thorough` test adds the best track, as a user would give it, with all, half and none of the stations.
    """
    tracks = {"own": case.drivers, "best": case.on_best_track().drivers}
    rows = []
    winds: dict[str, Wind] = {}
    for name, model in models.items():
        own = model.own_storm and case.best_track is not None
        main = "own" if own else "best", "all" if model.needs_stations else "none"
        known = {}
        for track, stations in dict.fromkeys([main, *(("best", share) for share in SHARES if thorough)]):
            drivers = thinned(tracks[track], SHARES[stations] * model.uses_stations)
            if (given := (track, drivers.observed.tobytes())) not in known:
                wind = model.predict(drivers, cells)
                known[given] = totals(wind, wrf, domain.land.flat[cells])
                winds.setdefault(name, wind)
            rows.append(
                dict(zip(SCORE_KEYS, (name, (track, stations) == main, track, stations), strict=True))
                | known[given]
            )
    return Scored(pd.DataFrame(rows), {name: cell_totals(wind, wrf) for name, wind in winds.items()}, winds)
