"""The calibration of the stations' anemometers, on every storm that has a track and reports."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stormscale.features.cases import STATION_ATTRIBUTES, Domain, Drivers, Split
from stormscale.features.drivers import hourly_values
from stormscale.geo.sphere import distance_km
from stormscale.settings.inputs import Storms
from stormscale.site.calibration import calibrate
from stormscale.site.history import History
from stormscale.site.model import REPORTED, Station
from stormscale.site.profile import cell_roughness
from stormscale.site.verification import verify
from stormscale.stages.features.stage import Features
from stormscale.stages.inputs import stage as inputs
from stormscale.stages.job import Job
from stormscale.stages.models import load_model
from stormscale.surrogate.places import Places
from stormscale.surrogate.prediction.envelope import Envelope
from stormscale.surrogate.stations.readings import Readings
from stormscale.tracks.hourly import hourly_tracks
from stormscale.workspace.cases import load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.models import StoredModel
from stormscale.workspace.results import Key, Result, fingerprint
from stormscale.workspace.sites import SITE_MODEL

VERSION = 1


def run(job: Job, features: Features, model: Result) -> Result:
    """The site model for the track-only wind of `model`, with `scores.parquet` and `pairs.parquet`."""
    settings = job.pipeline.storms
    assert settings
    sources = model, features.domain, inputs.run(job), inputs.reports(job)
    used = [one.digests for one in sources], features.splits, settings.validation_years, settings.test_years
    key = Key("train", "sites", fingerprint(VERSION, used))
    return inputs.make_here(job, key, _calibrate, *sources, features.splits, settings)


def _calibrate(
    folder: Folder,
    model: Result,
    place: Result,
    study: Result,
    reports: Result,
    splits: Mapping[str, Split],
    settings: Storms,
) -> dict[str, Any]:
    domain, reported = load_domain(place), reports.read_table("reports.parquet")
    roughness = cell_roughness(Places.of_stations(domain).land_fraction(domain))
    rows = domain.stations.assign(roughness=roughness)[["station", "name", "lat", "lon", "roughness"]]
    stations = tuple(Station(*row) for row in rows.itertuples(index=False))
    reported = reported[reported["station"].isin(rows["station"])]
    history = station_history(model, domain, study.read_table("tracks.parquet"), reported)
    assigned = split_by_year(history.times, splits, settings)
    fitted = history[np.isin(assigned, ["training", "validation"])]
    folder.write_json(SITE_MODEL, site_model := calibrate(stations, fitted))
    for name, table in verify(site_model, fitted, history, assigned).items():
        folder.write_table(f"{name}.parquet", table)
    return {"storms": dict(zip(history.times.index, assigned, strict=True))}


def station_history(stored: Result, domain: Domain, fixes: pd.DataFrame, reports: pd.DataFrame) -> History:
    """An hour's reports belong to the nearest storm, if that is as near as the training storms were."""
    middle, ids = tuple(size // 2 for size in domain.lat.shape), pd.Index(domain.stations["station"])
    hours = pd.DatetimeIndex(reports["time"].dt.ceil("h").unique())
    usable = fixes["time"].dt.floor("D").isin(hours.floor("D"))
    usable &= fixes[["pressure_hpa", "max_wind_ms"]].notna().any(axis=1)
    model = load_model(stored, stored.key.name, domain)
    if model.needs_stations or not usable.any():
        return History.empty(len(ids))
    track = hourly_tracks(fixes[fixes["storm"].isin(fixes["storm"][usable])], float(domain.lon[middle]))
    track = track.set_index("time").assign(track=track["storm"].factorize()[0])
    near = ~Envelope(**StoredModel(stored).envelope()).outside(track, domain)["distance_km"].to_numpy()
    distance = pd.Series(distance_km(track["lat"], track["lon"], domain.lat[middle], domain.lon[middle]))
    owns = (
        near & track.index.isin(hours) & (distance == distance.groupby(level=0).transform("min")).to_numpy()
    )
    wanted = near & track["storm"].isin(track["storm"][owns]).to_numpy()
    if not wanted.any():
        return History.empty(len(ids))
    times = track.index[wanted]
    silent = np.broadcast_to(np.float32(np.nan), (len(times), len(ids), len(STATION_ATTRIBUTES)))
    wind = Readings.of(Places.of_stations(domain).predict(model, Drivers("", times, track, silent, wanted)))
    observed = {
        name: np.where(owns[wanted, None], hourly_values(reports, times, ids, column), np.nan)
        for name, column in REPORTED.items()
    }
    return History.of(track["storm"][wanted], wind.speed, wind.direction, observed)


def split_by_year(times: pd.DataFrame, splits: Mapping[str, Split], settings: Storms) -> list[str]:
    """A storm with a run keeps its split. Any storm that shares hours with one held back is held back too."""
    years = dict.fromkeys(settings.validation_years, "validation") | dict.fromkeys(
        settings.test_years, "test"
    )
    own = pd.Series([splits.get(storm) or years.get(int(storm[:4]), "training") for storm in times.index])
    assigned = own.copy()
    for split in "gate", "test":
        held = times[(own == split).to_numpy()].stack().dropna()
        assigned[times.isin(list(held)).any(axis=1).to_numpy()] = split
    return list(assigned)
