"""Scoring the models: a graph for each storm, one for the withheld stations, and the pooled tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd

from stormscale.cluster.graphs import Scheduler
from stormscale.features.cases import Domain, Split
from stormscale.stages.features.stage import Features
from stormscale.stages.job import Job, Step
from stormscale.stages.models import Fitted
from stormscale.stages.scoring import score_storm, scored_cells, stride
from stormscale.stages.train.corpus import Corpus, in_split
from stormscale.surrogate.evaluation import named_points, scores, withheld
from stormscale.surrogate.evaluation.against_wrf import SCORE_KEYS
from stormscale.surrogate.places import find_points
from stormscale.workspace.cases import load_case, load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredModel
from stormscale.workspace.results import Result


def run(
    job: Job, features: Features, corpus: Corpus, stored: Mapping[str, Result], notices: list[str]
) -> Result:
    """All that the report shows of the models."""
    storms, splits, names = features.storms, features.splits, corpus.settings.points
    fitted = [(name, model.digests) for name, model in stored.items()]
    key = corpus.key(
        "tables", fitted, names, {name: (storm.key, splits[name]) for name, storm in storms.items()}
    )
    if result := job.find(key):
        return result
    domain, models = load_domain(features.domain), Fitted(features.domain, stored)
    test, points = [storms[name] for name in in_split(splits, "test")], find_points(domain.stations, names)
    steps = [
        Step(corpus.key("withheld", fitted, [storm.key for storm in test]), _withhold, (corpus, models, test))
    ]
    for name, storm in storms.items():
        role = splits[name], name in _shown(splits)
        arguments = models, points, storm, *role
        steps.append(Step(corpus.key(f"scores-{name}", fitted, names, storm.key, role), _score, arguments))
    first, *parts = job.make_from_graphs("scores", steps)
    return job.make("tables", [Step(key, _pool, (domain, stored, first, parts, notices))])[0]


def _shown(splits: Mapping[str, Split]) -> list[str]:
    """The storms whose fields are kept for the report: the test storms, or else the last two unseen ones."""
    return in_split(splits, "test") or (in_split(splits, "gate") or in_split(splits, "validation"))[-2:]


def _score(
    folder: Folder,
    scheduler: Scheduler,
    fitted: Fitted,
    points: pd.DataFrame,
    storm: Result,
    split: Split,
    shown: bool,
) -> dict[str, Any]:
    """Store one storm's sums, and its series at the named points."""
    domain, models = fitted.load()
    case, labels = load_case(storm), {"storm": storm.key.name, "split": split}
    scored, series = scheduler.compute(
        score_storm(domain, models, case, thorough=split != "training"),
        dask.delayed(partial(named_points.series, domain, points, case, models))(),
    )
    folder.write_table("totals.parquet", scored.totals.assign(**labels))
    folder.write_arrays("cells.safetensors", scored.cells)
    folder.write_table("series.parquet", series.assign(**labels))
    if shown:
        (wrf, wind), shape = scored.winds.values(), (-1, *scored_cells(domain).shape)
        maps = vars(wind) | {"wrf_eastward": wrf.eastward, "wrf_northward": wrf.northward}
        times = {"time": case.drivers.times.as_unit("s").asi8}
        folder.write_arrays("fields.safetensors", {name: maps[name].reshape(shape) for name in maps} | times)
    return labels


def _withhold(
    folder: Folder, scheduler: Scheduler, corpus: Corpus, models: Fitted, test: Sequence[Result]
) -> None:
    (estimates,) = scheduler.compute(dask.delayed(partial(_withheld_estimates, corpus, models, test))())
    folder.write_table("withheld_estimates.parquet", estimates)
    folder.write_table("withheld_scores.parquet", withheld.scores(estimates))


def _withheld_estimates(corpus: Corpus, fitted: Fitted, test: Sequence[Result]) -> pd.DataFrame:
    data, (_, models) = corpus.load(own_storm=False), fitted.load()
    return withheld.estimates(data.domain, models, data.training, data.validation, list(map(load_case, test)))


def _pool(
    folder: Folder,
    domain: Domain,
    models: Mapping[str, Result],
    withheld: Result,
    storms: Sequence[Result],
    notices: list[str],
) -> dict[str, Any]:
    """The summary has each model's main scores, by split."""
    totals, series = (
        pd.concat([storm.read_table(name) for storm in storms], ignore_index=True)
        for name in ("totals.parquet", "series.parquet")
    )
    own = defaultdict(list)
    for model, stored in models.items():
        for name, table in StoredModel(stored).tables().items():
            own[name].append(table.assign(model=model))
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in own.items()} | {
        "scores": scores.pooled_scores(totals, ["split", *SCORE_KEYS]),
        "storm_scores": scores.storm_scores(totals),
        "cell_errors": _cell_errors(domain, storms),
        "point_series": series,
        "point_scores": named_points.scores(series),
    }
    for name, table in tables.items():
        folder.write_table(f"{name}.parquet", table)
    for name in withheld.digests:
        folder.write_bytes(name, withheld.read_bytes(name))
    shown = {storm.summary["storm"]: storm for storm in storms if "fields.safetensors" in storm}
    for name, storm in shown.items():
        folder.write_bytes(f"fields/{name}.safetensors", storm.read_bytes("fields.safetensors"))
    return {
        "scores": tables["scores"]
        .query("main")[["split", "model", "storms", "rmse", "coverage"]]
        .to_dict("records"),
        "models": list(models),
        "stride": stride(domain),
        "shown": list(shown),
        "notices": notices,
        "keeps": [part.key for part in (withheld, *storms)],
    }


def _cell_errors(domain: Domain, storms: Sequence[Result]) -> pd.DataFrame:
    pooled: dict[tuple[str, str], Any] = defaultdict(float)
    for storm in storms:
        for model, sums in storm.read_arrays("cells.safetensors").items():
            pooled[storm.summary["split"], model] += sums
    y, x = np.unravel_index(scored_cells(domain).ravel(), domain.lat.shape)
    place = pd.DataFrame({"y": y, "x": x, "lat": domain.lat[y, x], "lon": domain.lon[y, x]})
    tables = (
        place.assign(bias=total / count, rmse=np.sqrt(squares / count), split=split, model=model)
        for (split, model), (count, total, squares) in sorted(pooled.items())
    )
    return pd.concat(tables, ignore_index=True)
