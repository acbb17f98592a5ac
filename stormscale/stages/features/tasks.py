"""How each result of the features stage is made."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.features.cases import Split
from stormscale.features.diagnosis import diagnose
from stormscale.features.drivers import hourly_frames, make_drivers, usable_hours
from stormscale.features.summaries import characteristics, station_coverage, station_pairs, verification
from stormscale.geo.grid import Grid
from stormscale.geo.interpolation import bilinear
from stormscale.stages.inputs.sections import NO_REPORTS, locate_stations
from stormscale.workspace.cases import load_domain
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Result
from stormscale.workspace.stores import TIME_ATTRIBUTES, Writer, chunk_shape, open_group
from stormscale.workspace.versions import stamp

HOUR = pd.Timedelta(hours=1)
DIMENSIONS = ("time", "component", "y", "x")


def store_domain(folder: Folder, store: Result, reports: Result, agency: str) -> dict[str, Any]:
    """The grid, its surface and the stations inside it."""
    grid, arrays = Grid.from_json(store.summary["grid"]), _arrays(store)
    stations, notices = locate_stations(reports.read_table("stations.parquet"), grid)
    terrain = arrays["surface_altitude"][:] if "surface_altitude" in arrays else np.zeros(grid.shape)
    land = arrays["land_binary_mask"][:] > 0.5 if "land_binary_mask" in arrays else terrain > 0
    if "surface_altitude" not in arrays:
        notices.append("The WRF files have no terrain (HGT), so the surrogate must learn it from the wind.")
    folder.write_json("grid.json", grid.to_json())
    folder.write_arrays("surface.safetensors", {"terrain_m": terrain.astype(np.float32), "land": land})
    folder.write_table("stations.parquet", stations)
    described = {
        "shape": grid.shape,
        "spacing_km": grid.spacing_m / 1000,
        "stations": list(stations["station"]),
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
            hours, remarks = usable_hours(storm, _run_hours(store), fixes.get(storm))
        except InputError as error:
            set_aside[storm] = str(error)
            notices.append(f"Set aside: {error}")
            continue
        own = slice(*reported["time"].searchsorted([hours[0] - HOUR, hours[-1]], side="right"))
        used[own] = True
        notices += remarks
        digest = _digest(fixes[storm], reported.iloc[own])
        storms[storm] = {"start": hours[0].isoformat(), "end": hours[-1].isoformat(), "fingerprint": digest}
    if len(reported) and not used.any():
        notices.append(NO_REPORTS)
    folder.write_table("tracks.parquet", tracks)
    folder.write_table("reports.parquet", reported[used])
    return {"storms": storms, "set_aside": set_aside, "notices": notices}


def store_storm(
    folder: Folder, storm: str, store: Result, stored_domain: Result, rows: Result
) -> dict[str, Any]:
    """One storm's drivers, and WRF's wind at the whole hours: on the grid, and at the stations."""
    domain, arrays, about = load_domain(stored_domain), _arrays(store), rows.summary["storms"][storm]
    frames = hourly_frames(arrays["time"][:]).loc[about["start"] : about["end"]]
    tracks = rows.read_table("tracks.parquet")
    drivers = make_drivers(
        tracks[tracks["storm"] == storm], rows.read_table("reports.parquet"), domain, frames.index
    )
    seconds = drivers.times.as_unit("s").asi8

    writer, shape = Writer(folder / "wind.zarr"), (len(frames), 2, *domain.lat.shape)
    writer.add("time", ("time",), seconds, TIME_ATTRIBUTES)
    writer.declare(
        "wind", DIMENSIONS, shape, np.float32, {"units": "m s-1", "components": "eastward northward"}
    )
    at_stations, block = [], chunk_shape(DIMENSIONS, shape)[0]
    for start in range(0, len(frames), block):
        picked = frames.to_numpy()[start : start + block]
        wind = np.stack([arrays[name].oindex[picked] for name in ("eastward_wind", "northward_wind")], axis=1)
        writer.write("wind", start, wind)
        at_stations.append(bilinear(wind, domain.stations["x"], domain.stations["y"]))
    writer.finish(stamp("store"))

    folder.write_table("track.parquet", drivers.track)
    folder.write_arrays("hours.safetensors", {"time": seconds, "observed": drivers.observed})
    folder.write_table("pairs.parquet", station_pairs(drivers, domain.stations, np.concatenate(at_stations)))
    return {"hours": len(frames), "characteristics": characteristics(drivers)}


def store_tables(
    folder: Folder,
    domain: Result,
    storms: Mapping[str, Result],
    splits: Mapping[str, Split],
    reports: Result,
    rows: Result,
    notices: list[str],
) -> dict[str, Any]:
    """What the report shows of the study."""
    stations = domain.read_table("stations.parquet")
    described = pd.DataFrame(
        {"storm": storm, "split": splits[storm]} | result.summary["characteristics"]
        for storm, result in storms.items()
    )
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
    track = features.read_table("track.parquet")
    run = features.summary["characteristics"]
    track = track.assign(storm=storm, in_run=(track.index >= run["start"]) & (track.index <= run["end"]))
    return track.tz_localize("UTC").reset_index()


def _arrays(store: Result) -> Any:
    return open_group(store / "wind.zarr")


def _run_hours(store: Result) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(hourly_frames(_arrays(store)["time"][:]).index)


def _digest(*tables: pd.DataFrame) -> str:
    return hashlib.sha256(
        "".join(table.to_csv(index=False, float_format="%.6g") for table in tables).encode()
    ).hexdigest()[:16]
