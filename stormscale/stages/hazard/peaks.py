"""Each storm's highest wind at each place. Tracks and peaks travel with the tasks, which see no files."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.cluster.tasks import Task
from stormscale.geo.sphere import Field, distance_km
from stormscale.geo.vortex import Plane, Vortex
from stormscale.geo.wind import from_direction
from stormscale.settings.hazard import RETURN_PERIODS
from stormscale.site.errors import Z90
from stormscale.site.model import GUST, MEAN
from stormscale.site.return_levels import tail_size
from stormscale.stages.job import Job, in_turn
from stormscale.surrogate.prediction.winds import LocalWind
from stormscale.tracks.catalogues import Catalogue, Circle
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.series import Mask
from stormscale.workspace.folders import Folder
from stormscale.workspace.results import Key, fingerprint

type Arrays = dict[str, NDArray[Any]]

VERSION = 1
WINDS = "wind_speed", MEAN, GUST
DIRECTIONS = "N", "NE", "E", "SE", "S", "SW", "W", "NW"

# An hour is estimated if a plain vortex then brings some place a share of the storm's peak there, and a share
# of the weakest peak that enters the fit. Points need more hours, for their curves and directions.
SHARE_OF_PEAK_ON_A_MAP, SHARE_OF_THRESHOLD_ON_A_MAP = 0.8, 0.75
SHARE_OF_PEAK_AT_POINTS, SHARE_OF_THRESHOLD_AT_POINTS = 0.6, 0.55
REACH_KM, WEAKEST_MS, STORMS_SAMPLED = 700, 5, 1000
PROBE_DEGREES = 0.3

STORMS_IN_A_BATCH = 250
FEW_PAIRS = 30_000  # Of a storm and a place. These take less time than Ray needs to start.
TASK_BYTES = 300 << 20


def storm_peaks(job: Job, local: LocalWind, catalogue: Catalogue, model: Sequence[str]) -> Arrays:
    """`batch_peaks` of the whole catalogue. Each batch is stored as it ends, so a stopped run resumes."""
    assert job.pipeline.hazard
    least = least_winds(local, catalogue, min(job.pipeline.hazard.return_periods[0], RETURN_PERIODS[0]))
    places = [values for values in vars(local.sites).values() if isinstance(values, np.ndarray)]
    ingredients = (
        VERSION,
        version("stormscale"),
        model,
        local.points is None,
        least,
        _digest(np.array(places)),
    )
    fixes = catalogue.fixes
    numbers = catalogue.events.index.get_indexer(fixes["storm"]) // STORMS_IN_A_BATCH
    batches = [batch.reset_index(drop=True) for _, batch in fixes.groupby(numbers)]
    digests = (_digest(pd.util.hash_pandas_object(batch).to_numpy()) for batch in batches)
    keys = [Key("hazard", "peaks", fingerprint(ingredients, digest)) for digest in digests]
    found = [job.find(key) for key in keys]
    missing = [index for index, result in enumerate(found) if not result]

    def received(task: int, arrays: Arrays) -> None:
        key = keys[missing[task]]
        found[missing[task]] = job.results.make(key, Folder.write_arrays, "peaks.safetensors", arrays)
        job.made.append(key)

    tasks = [
        Task(f"hazard {at}", batch_peaks, (local, batches[at], least), memory=TASK_BYTES) for at in missing
    ]
    pairs = len(missing) * STORMS_IN_A_BATCH * len(local) / (1 if local.envelope else 30)
    if pairs > FEW_PAIRS or job.cluster.address or job.cluster.started:
        job.cluster.map("storms", tasks, received=received)
    else:
        in_turn("batches of storms", tasks, received)
    parts = [result.read_arrays("peaks.safetensors") for result in found if result]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _digest(values: NDArray[Any]) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()


def batch_peaks(local: LocalWind, fixes: pd.DataFrame, least: Field) -> Arrays:
    """On (storm, place): the peak of each of `WINDS`, which is zero for a storm that stays far or weak, and
    at the gust's peak whether the storm is `beyond` the training range and the model's relative `deviation`.

    At points there are also that peak's `hour` and `direction`, and the peaks `by_direction`, on (storm,
    place, wind, direction).
    """
    tracks, storms = hourly_tracks(fixes, local.middle.lon), pd.Index(fixes["storm"].unique())
    at_points, shape = local.points is not None, (len(storms), len(local))
    arrays: Arrays = {name: np.zeros(shape, np.float16) for name in (*WINDS, "deviation")}
    arrays["beyond"] = np.zeros(shape, bool)
    if at_points:
        arrays |= {"hour": np.zeros(shape, np.int32), "direction": np.zeros(shape, np.float16)}
        arrays["by_direction"] = np.zeros((*shape, len(WINDS), len(DIRECTIONS)), np.float16)
    numbers, beyond = storms.get_indexer(tracks["storm"]), local.too_strong(tracks)
    hours = tracks["time"].to_numpy("datetime64[h]").astype(np.int32)
    for rows, wind in local.batches(tracks, _telling_hours(local, tracks, least)):
        storm, starts, own = np.unique(numbers[rows], return_index=True, return_inverse=True)
        direction = from_direction(wind.eastward, wind.northward)
        estimates = local.sites.estimate(wind.speed, direction)
        speeds = np.stack([wind.speed, estimates[MEAN].value, estimates[GUST].value])
        peaks = np.maximum.reduceat(speeds, starts, axis=1)
        top = np.maximum.reduceat((speeds[2] == peaks[2, own]) * np.arange(len(rows))[:, None], starts)
        at_peak = top, np.arange(len(local))
        width = (wind.upper[at_peak] - wind.lower[at_peak]) / np.maximum(wind.speed[at_peak], WEAKEST_MS)
        found = dict(zip(WINDS, peaks, strict=True))
        found |= {"beyond": beyond[rows][top], "deviation": np.nan_to_num(width / (2 * Z90))}
        if at_points:
            sector = (direction / (360 / len(DIRECTIONS))).round() % len(DIRECTIONS)
            split = speeds[..., None] * (sector[..., None] == range(len(DIRECTIONS)))
            found["by_direction"] = np.moveaxis(np.maximum.reduceat(split, starts, axis=1), 0, 2)
            found |= {"hour": hours[rows][top], "direction": direction[at_peak]}
        for name, values in found.items():
            arrays[name][storm] = values
    return arrays


def probes(local: LocalWind) -> Field:
    """The latitude and longitude of one place in each box of `PROBE_DEGREES`."""
    places = np.array([local.sites.lat, local.sites.lon])
    return places[:, np.unique(places // PROBE_DEGREES, axis=1, return_index=True)[1]]


def least_winds(local: LocalWind, catalogue: Catalogue, period: float) -> Field:
    """At each probe, the vortex's wind below which an hour cannot matter to the levels from `period` up."""
    storms = catalogue.events.index[:: len(catalogue.events) // STORMS_SAMPLED + 1]
    tracks = hourly_tracks(catalogue.fixes[catalogue.fixes["storm"].isin(storms)], local.middle.lon)
    peaks = _vortex_winds(local, tracks).groupby(tracks["storm"]).max().reindex(storms, fill_value=0)
    in_tail = min(tail_size(catalogue.years, catalogue.copies, period) / len(catalogue.events), 1)
    share = SHARE_OF_THRESHOLD_ON_A_MAP if local.points is None else SHARE_OF_THRESHOLD_AT_POINTS
    return np.maximum(np.floor(share * np.quantile(peaks, 1 - in_tail, axis=0)), WEAKEST_MS)


def _telling_hours(local: LocalWind, tracks: pd.DataFrame, least: Field) -> Mask:
    speed = _vortex_winds(local, tracks)
    share = SHARE_OF_PEAK_ON_A_MAP if local.points is None else SHARE_OF_PEAK_AT_POINTS
    telling = speed >= np.maximum(share * speed.groupby(tracks["storm"]).transform("max"), least)
    return tracks.index.isin(speed.index[telling.any(axis=1)])


def _vortex_winds(local: LocalWind, tracks: pd.DataFrame) -> pd.DataFrame:
    """On (hour within reach, probe)."""
    lat, lon = probes(local)
    rows = np.flatnonzero(Circle.around(lat, lon).distance_km(tracks) < REACH_KM)
    vortex = Plane(0, 0).vortices(tracks, np.arange(len(tracks)), tracks["rmw_km"].to_numpy())
    still = Vortex[Any](*(part[rows, None] for part in vortex))._replace(x=0, y=0)
    km = distance_km(tracks["lat"].to_numpy()[rows, None], tracks["lon"].to_numpy()[rows, None], lat, lon)
    return pd.DataFrame(still.wind(km, np.zeros(1))[1] * (km < REACH_KM), rows)
