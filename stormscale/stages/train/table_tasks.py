"""The workers' part in scoring the models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stormscale.features.cases import Domain, Split
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.states import read_model, read_state
from stormscale.surrogate import evaluation
from stormscale.surrogate.model import Field, Wind
from stormscale.surrogate.models import DEFAULT, MODELS
from stormscale.surrogate.point import comparison
from stormscale.surrogate.point.model import PointDnn
from stormscale.workspace.cases import load_case, load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result

# Tables that are made in training, by the model that holds them.
COPIED = {
    "point-dnn": ("inputs.parquet", "sweeps.parquet"),
    "field": ("field_search.parquet", "field_stations.parquet"),
}


def score_storm(
    folder: Folder,
    stored_domain: Result,
    stored: Mapping[str, Result],
    storm: Result,
    split: Split,
    shown: bool,
) -> dict[str, Any]:
    """Store one storm's sums for each model and share of the stations, and its series at the points."""
    domain, case = load_domain(stored_domain), load_case(storm)
    models = {name: read_model(stored[name], name, domain) for name in MODELS}
    drivers, wrf = case.drivers, np.asarray(case.wind[:])
    labels = {"storm": drivers.storm, "split": split}
    rows, errors = [], {}
    for stations in ["all"] if split == "training" else evaluation.SHARES:
        for name, model in models.items():
            wind = model.predict(evaluation.thinned(drivers, evaluation.SHARES[stations]))
            rows.append(
                labels | {"model": name, "stations": stations} | evaluation.totals(wind, wrf, domain.land)
            )
            if stations == "all":
                errors[name] = evaluation.cell_totals(wind, wrf)
            if shown and (stations, name) == ("all", DEFAULT):
                _write_fields(folder, drivers.times, wind, wrf)
    folder.write_table("totals.parquet", pd.DataFrame(rows))
    folder.write_arrays("cells.safetensors", errors)
    points = stored["point-dnn"].read_table("points.parquet")
    networks = PointDnn.restore(domain, read_state(stored["point-dnn"], "points-"))
    series = comparison.series(points, drivers, wrf, networks, models[DEFAULT] if shown else None)
    folder.write_table("series.parquet", series.assign(**labels))
    return labels


def withhold_stations(
    folder: Folder, corpus: Corpus, stored: Mapping[str, Result], test: Sequence[Result]
) -> None:
    from stormscale.surrogate import withheld

    domain, training, validation = corpus.load()
    models: list[Any] = [read_model(stored[name], name, domain) for name in ("field", "parametric")]
    estimates = withheld.estimates(
        domain, models[0], models[1], training, validation, list(map(load_case, test))
    )
    folder.write_table("withheld_estimates.parquet", estimates)
    folder.write_table("withheld_scores.parquet", withheld.scores(estimates))


def pool(
    folder: Folder,
    domain: Result,
    models: Mapping[str, Result],
    withheld: Result,
    storms: Sequence[Result],
    notices: list[str],
) -> dict[str, Any]:
    """Gather all that the report shows. The summary has each model's scores with all stations, by split."""
    totals, series = (
        pd.concat([storm.read_table(name) for storm in storms], ignore_index=True)
        for name in ("totals.parquet", "series.parquet")
    )
    scores = evaluation.pooled_scores(totals, ["split", "model", "stations"])
    folder.write_table("scores.parquet", scores)
    folder.write_table("storm_scores.parquet", evaluation.storm_scores(totals))
    folder.write_table("cell_errors.parquet", _cell_errors(load_domain(domain), storms))
    folder.write_table("point_series.parquet", series)
    folder.write_table("point_scores.parquet", comparison.scores(series))
    for source, names in [(withheld, withheld.digests), *((models[name], COPIED[name]) for name in COPIED)]:
        for name in names:
            folder.write_bytes(name, source.read_bytes(name))
    shown = {storm.summary["storm"]: storm for storm in storms if "fields.safetensors" in storm}
    for name, storm in shown.items():
        folder.write_bytes(f"fields/{name}.safetensors", storm.read_bytes("fields.safetensors"))
    headline = scores.loc[scores["stations"] == "all", ["split", "model", "storms", "rmse", "coverage"]]
    return {
        "scores": headline.to_dict("records"),
        "shown": list(shown),
        "notices": notices,
        "keeps": [part.key for part in (withheld, *storms)],
    }


def _write_fields(folder: Folder, times: pd.DatetimeIndex, wind: Wind, wrf: Field) -> None:
    truth = {"time": times.as_unit("s").asi8, "wrf_eastward": wrf[:, 0], "wrf_northward": wrf[:, 1]}
    folder.write_arrays("fields.safetensors", vars(wind) | truth)


def _cell_errors(domain: Domain, storms: Sequence[Result]) -> pd.DataFrame:
    pooled: dict[tuple[str, str], Any] = {}
    for storm in storms:
        for model, sums in storm.read_arrays("cells.safetensors").items():
            group = storm.summary["split"], model
            pooled[group] = pooled.get(group, 0) + sums
    tables = (
        evaluation.cell_scores(sums, domain).assign(split=split, model=model)
        for (split, model), sums in sorted(pooled.items())
    )
    return pd.concat(tables, ignore_index=True)
