"""The places at which the paper's network is tuned."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stormscale.errors import InputError, suggestion


def find_points(stations: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The stations with these names or ids, each once, indexed by position and with the name as `point`."""
    stations = stations.reset_index(drop=True)
    labels = stations[["station", "name"]].map(lambda label: str(label).casefold())
    points: dict[int, str] = {}
    for name in names:
        matches = stations[(labels == name.casefold()).any(axis=1)]
        if len(matches) > 1:
            ids = ", ".join(matches["station"])
            raise InputError(f'[surrogate] points: several stations are called "{name}". Give one id: {ids}.')
        if matches.empty:
            raise InputError(
                f'[surrogate] points: "{name}" is not among the stations in use inside the domain. '
                + (suggestion(name, stations["name"]) or "List it under [stations], or remove it.")
            )
        points.setdefault(matches.index[0], name)
    return stations.loc[list(points)].assign(point=list(points.values()))


def spread_cells(rows: int, columns: int) -> pd.DataFrame:
    """The `x` and `y` of 16 cells, evenly spread, which stand in when no point is named."""
    middles = np.arange(1, 8, 2) / 8
    x, y = np.meshgrid(np.floor(middles * columns), np.floor(middles * rows))
    return pd.DataFrame({"x": x.ravel(), "y": y.ravel()})
