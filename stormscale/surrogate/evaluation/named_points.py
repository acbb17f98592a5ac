"""The paper's comparisons at its named points: each model against WRF, and all against the station."""

from collections.abc import Mapping

import pandas as pd

from stormscale.features.cases import Case, Domain
from stormscale.features.summaries import MEASURES
from stormscale.scores import score
from stormscale.surrogate.model import Model, Wind
from stormscale.surrogate.places import Places
from stormscale.surrogate.stations.readings import Readings

SERIES = ["point", "time", "source", "speed", "lower", "upper"]


def series(domain: Domain, points: pd.DataFrame, case: Case, models: Mapping[str, Model]) -> pd.DataFrame:
    """One storm's hourly speeds in m/s, on the best track. No model sees the point's own station."""
    drivers, tables = case.on_best_track().drivers, []
    wrf = Places.at(domain.lat.shape, points["x"], points["y"]).wrf(case) if len(points) else None
    for site, (station, point) in enumerate(points.iterrows()):
        assert wrf
        winds = {"station": Wind.of(Readings.reported(drivers).speed[:, station]), "wrf": wrf[:, site]}
        place, others = Places.at(domain.lat.shape, [point["x"]], [point["y"]]), drivers.without([station])
        for name, model in models.items():
            own = model.predict_station(drivers, station)
            winds[name] = place.predict(model, others)[:, 0] if own is None else Wind.of(own)
        for name, wind in winds.items():
            columns = point["point"], drivers.times, name, wind.speed, wind.lower, wind.upper
            tables.append(pd.DataFrame(dict(zip(SERIES, columns, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=SERIES)


def side_by_side(hours: pd.DataFrame) -> pd.DataFrame:
    """The speeds of `series`, labelled with `storm` and `split`, in a column for each source."""
    keys = ["point", "split", "storm", "time"]
    return hours.set_index([*keys, "source"])["speed"].unstack(sort=False).reset_index()


def scores(hours: pd.DataFrame) -> pd.DataFrame:
    """The paper's measures for each point: by split, where `storm` is "all", and for each test storm."""
    sources = [source for source in hours["source"].unique() if source != "station"]
    pairs = [(model, against) for against in ("wrf", "station") for model in sources if model != against]
    wide = side_by_side(hours)
    groups = pd.concat([wide.assign(storm="all"), wide[wide["split"] == "test"]])
    rows = [
        {"point": point, "split": split, "storm": storm, "model": model, "against": against}
        | score(group[against], group[model])
        for (point, split, storm), group in groups.groupby(["point", "split", "storm"], sort=False)
        for model, against in pairs
    ]
    columns = ["point", "split", "storm", "model", "against", *MEASURES]
    return pd.DataFrame([row for row in rows if row["n"]], columns=columns)
