"""The times of a file's frames, in Unix seconds (UTC), from its content and never from its name."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from stormscale.errors import InputError
from stormscale.readers.wrf.netcdf import NetCdf, UnfinishedError

HOUR = 3600
MAX_FRAMES = 100_000
YEARS = range(1700, 2251)  # What times in nanoseconds can hold.
DRIFT_SECONDS = 10

_STAMP = re.compile(r"\s*(\d{4})-(\d\d?)-(\d\d?)(?:[_T ](\d\d?)(?:[:_](\d\d?)(?:[:_](\d\d?))?)?)?")
_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": HOUR, "days": 24 * HOUR}


@lru_cache(maxsize=1024)
def parse_time(text: str) -> int | None:
    """`2016-09-27_06:00:00` and its respellings, or None."""
    if not (match := _STAMP.match(text)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    try:
        return (
            int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
            if year in YEARS
            else None
        )
    except ValueError:
        return None


def spell(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%S}Z"


def start_of(dataset: NetCdf, attribute: str) -> int | None:
    return parse_time(str(dataset.attributes.get(attribute, "")))


def frame_times(dataset: NetCdf) -> tuple[int, ...]:
    name = "Times" if "Times" in dataset else "XTIME"
    if name not in dataset:
        raise InputError(
            f"{dataset.url} has neither Times nor XTIME, so its frames have no time. Keep Times."
        )
    shape = dataset.variable(name).shape
    if 0 in shape:
        raise UnfinishedError(f"{dataset.url} holds no frame yet. Copy it again, or let WRF finish it.")
    if max(shape, default=1) > MAX_FRAMES:
        raise InputError(f"{dataset.url} has {shape[0]:,} frames, and the limit is {MAX_FRAMES:,}. Split it.")
    return _stamped(dataset) if name == "Times" else _counted(dataset)


def _stamped(dataset: NetCdf) -> tuple[int, ...]:
    (stored,) = dataset.stored({"Times": None})
    if stored.dtype.itemsize == 1:
        rows = stored.reshape(len(stored) if stored.ndim > 1 else 1, -1)
        stored = rows.view(f"S{rows.shape[1]}")
    times = []
    for stamp in stored.ravel().tolist():
        text = bytes(stamp).decode(errors="replace").strip("\0 ")
        if not text:
            raise UnfinishedError(
                f"{dataset.url} has a frame with no time. Copy it again, or let WRF finish it."
            )
        if (time := parse_time(text)) is None:
            raise InputError(
                f"{dataset.url}: Times holds {text!r}, not a time from {YEARS[0]} to {YEARS[-1]}."
            )
        times.append(time)
    return tuple(times)


def _counted(dataset: NetCdf) -> tuple[int, ...]:
    """XTIME is single precision and drifts, so a time close to a whole minute is taken to be that minute."""
    unit, _, since = str(dataset.variable("XTIME").attributes.get("units", "")).partition(" since ")
    origin = parse_time(since) or start_of(dataset, "SIMULATION_START_DATE")
    seconds = dataset.stored({"XTIME": None})[0].astype(float).ravel() * _SECONDS_IN.get(unit, 60)
    if origin is None or not (abs(seconds) < 300 * 365 * 24 * HOUR).all():
        raise InputError(f"{dataset.url} has no Times, and its XTIME does not give a date. Keep Times.")
    minutes = 60 * np.round(seconds / 60)
    drift = np.maximum(DRIFT_SECONDS, abs(seconds) * 2**-22) if (np.diff(minutes) != 0).all() else 0
    return tuple(
        origin + round(value) for value in np.where(abs(seconds - minutes) < drift, minutes, seconds)
    )
