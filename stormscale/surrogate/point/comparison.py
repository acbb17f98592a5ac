"""The paper's comparisons at its named points: its network against WRF, and both against the station."""

import numpy as np
import pandas as pd

from stormscale.features.cases import STATION_ATTRIBUTES, Drivers
from stormscale.scores import score
from stormscale.surrogate.evaluation import without
from stormscale.surrogate.model import Field, Model
from stormscale.surrogate.places import wind_at, wrf_speed_at
from stormscale.surrogate.point.model import PointDnn

FIELD = {"field": "speed", "field_lower": "lower", "field_upper": "upper"}
SERIES = ["point", "time", "station", "wrf", "point-dnn", *FIELD]

PAIRS = [
    ("point-dnn", "wrf"),
    ("field", "wrf"),
    *((model, "station") for model in ("wrf", "point-dnn", "field")),
]
MEASURES = ["n", "bias", "mae", "rmae", "rmse", "rrmse", "r", "slope"]


def series(
    points: pd.DataFrame, drivers: Drivers, wrf: Field, networks: PointDnn, field: Model | None
) -> pd.DataFrame:
    """One storm's hourly speeds at each point, in m/s. No model sees the point's own station."""
    if points.empty:
        return pd.DataFrame(columns=SERIES)
    speeds = {
        "station": drivers.observed[:, points.index, STATION_ATTRIBUTES.index("wind_speed")],
        "wrf": wrf_speed_at(wrf, points),
        "point-dnn": networks.speed(drivers),
    } | {name: np.full((len(wrf), len(points)), np.nan, np.float32) for name in FIELD}
    if field:
        for site, station in enumerate(points.index):
            wind = wind_at(field.predict(without(drivers, [station])), points)
            for name, quantity in FIELD.items():
                speeds[name][:, site] = getattr(wind, quantity)[:, site]
    index = pd.MultiIndex.from_product([points["point"], drivers.times], names=["point", "time"])
    return pd.DataFrame({name: values.T.ravel() for name, values in speeds.items()}, index).reset_index()


def scores(hours: pd.DataFrame) -> pd.DataFrame:
    """The paper's measures for each point: by split, where `storm` is "all", and for each test storm."""
    groups = pd.concat([hours.assign(storm="all"), hours[hours["split"] == "test"]])
    rows = [
        {"point": point, "split": split, "storm": storm, "model": model, "against": against}
        | score(group[against], group[model])
        for (point, split, storm), group in groups.groupby(["point", "split", "storm"], sort=False)
        for model, against in PAIRS
    ]
    columns = ["point", "split", "storm", "model", "against", *MEASURES]
    return pd.DataFrame([row for row in rows if row["n"]], columns=columns)
