"""How each result of the features stage is made."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stormscale.cluster.graphs import Scheduler
from stormscale.errors import InputError
from stormscale.features.cases import Domain, Split
from stormscale.features.diagnosis import diagnose
from stormscale.features.drivers import hourly_frames, make_drivers, usable_hours
from stormscale.features.summaries import characteristics, station_coverage, verification
from stormscale.geo.grid import Grid
from stormscale.geo.sampling import COMPONENTS
from stormscale.readers.wrf.fields import GROUND
from stormscale.stages.features.storms import make_domain, storm_features
from stormscale.stages.ingest.storms import frame_times
from stormscale.stages.inputs.sections import NO_REPORTS
from stormscale.workspace.cases import STORE, load_case, save_case, save_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result
from stormscale.workspace.stores import in_blocks, open_store

HOUR = pd.Timedelta(hours=1)


def store_domain(folder: Folder, store: Result, reports: Result, agency: str) -> dict[str, Any]:
    """The grid, its surface and the stations inside it."""
    grid = Grid.from_json(store.summary["grid"])
    domain, notices = make_domain(
        grid, open_store(store / STORE, GROUND), reports.read_table("stations.parquet")
    )
    save_domain(folder, grid, domain)
    described = {
        "shape": grid.shape,
        "spacing_km": grid.spacing_m / 1000,
        "stations": list(domain.stations["station"]),
    }
    return {"agency": agency, "notices": notices} | described


def store_rows(
    folder: Folder, study: Result, reports: Result, domain: Result, stores: Mapping[str, Result]
) -> dict[str, Any]:
    """The fixes and reports that belong to each run, with a fingerprint of them alone."""
    tracks = study.read_table("tracks.parquet")
    tracks = tracks[tracks["storm"].isin(list(stores))]
    fixes = dict(list(tracks.groupby("storm")))
    reported = reports.read_table("reports.parquet")
    reported = reported[reported["station"].isin(domain.summary["stations"])]
    storms, set_aside, notices, used = {}, {}, [], np.zeros(len(reported), bool)
    for storm, store in stores.items():
        try:
            hours, remarks = usable_hours(storm, hourly_frames(frame_times(store)).index, fixes.get(storm))
        except InputError as error:
            set_aside[storm] = str(error)
            notices.append(f"Set aside: {error}")
            continue
        own = during(reported, hours[0], hours[-1])
        used[own] = True
        notices += remarks
        digest = _digest(fixes[storm], reported.iloc[own])
        storms[storm] = {"start": hours[0].isoformat(), "end": hours[-1].isoformat(), "fingerprint": digest}
    if len(reported) and not used.any():
        notices.append(NO_REPORTS)
    folder.write_table("tracks.parquet", tracks)
    folder.write_table("reports.parquet", reported[used])
    return {"storms": storms, "set_aside": set_aside, "notices": notices}


def during(reports: pd.DataFrame, first: Any, last: Any) -> slice:
    """The rows that count for the hours from `first` to `last`, of reports that are sorted by time."""
    return slice(
        *reports["time"].searchsorted([pd.Timestamp(first) - HOUR, pd.Timestamp(last)], side="right")
    )


def store_storm(
    folder: Folder,
    scheduler: Scheduler,
    store: Result,
    own: Result | None,
    grid: Grid,
    domain: Domain,
    fixes: pd.DataFrame,
    reports: pd.DataFrame,
) -> dict[str, Any]:
    """One storm's drivers, with its `own` track if that is learned from, and WRF's wind at the stations."""
    wind = in_blocks(open_store(store / STORE, COMPONENTS))
    storm = storm_features(scheduler, store.key.name, wind, frame_times(store), grid, domain, fixes, reports)
    folder.write_table("pairs.parquet", storm.pairs)
    own_track = own and make_drivers(own.read_table("track.parquet"), None, domain, storm.drivers.times).track
    summary = save_case(folder, storm.drivers, own_track, storm.frames, store, grid)
    return summary | {"characteristics": characteristics(storm.drivers)}


def store_tables(
    folder: Folder,
    domain: Result,
    storms: Mapping[str, Result],
    splits: Mapping[str, Split],
    reports: Result,
    rows: Result,
    notices: list[str],
    drift: Mapping[str, Mapping[str, float | None]],
) -> dict[str, Any]:
    """What the report shows of the study."""
    stations = domain.read_table("stations.parquet")
    described = pd.DataFrame(
        {"storm": storm, "split": splits[storm]} | result.summary["characteristics"] | dict(drift[storm])
        for storm, result in storms.items()
    )
    described = described.astype(dict.fromkeys(described.filter(like="drift"), float))
    for column in "start", "end":
        described[column] = pd.to_datetime(described[column], utc=True)
    hours = pd.concat([result.read_table("pairs.parquet") for result in storms.values()], ignore_index=True)
    hours.insert(1, "split", hours["storm"].map(splits))
    pairs = hours.rename(columns={"wind_speed": "observed_ms"}).dropna(subset="observed_ms")
    pairs = pairs[["storm", "split", "time", "station", "name", "observed_ms", "wrf_ms"]]
    dropped = [(*reason.split(": "), count) for reason, count in sorted(reports.summary["dropped"].items())]
    tables = {
        "storms": described,
        "tracks": pd.concat([_track_table(storm, result) for storm, result in storms.items()]),
        "verification": verification(pairs),
        "pairs": pairs.assign(time=pairs["time"].dt.tz_localize("UTC")),
        "coverage": station_coverage(hours, stations),
        "dropped": pd.DataFrame(dropped, columns=["what", "reason", "count"]),
        "set_aside": pd.DataFrame(rows.summary["set_aside"].items(), columns=["storm", "reason"]),
    }
    for name, table in tables.items():
        folder.write_table(f"{name}.parquet", table.reset_index(drop=True))
    return {"notices": [*notices, *diagnose(hours)]}


def _track_table(storm: str, features: Result) -> pd.DataFrame:
    case = load_case(features)
    track, own = case.on_best_track().drivers.track, case.drivers.track
    track = track if case.best_track is None else track.assign(own_lat=own["lat"], own_lon=own["lon"])
    run = features.summary["characteristics"]
    track = track.assign(storm=storm, in_run=(track.index >= run["start"]) & (track.index <= run["end"]))
    return track.tz_localize("UTC").reset_index()


def _digest(*tables: pd.DataFrame) -> str:
    return hashlib.sha256(
        "".join(table.to_csv(index=False, float_format="%.6g") for table in tables).encode()
    ).hexdigest()[:16]
