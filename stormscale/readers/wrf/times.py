"""The times of a file's frames, in Unix seconds (UTC), from its content and never from its name."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from stormscale.errors import InputError
from stormscale.readers.wrf.netcdf import NetCdf, UnfinishedError

HOUR = 3600
MAX_FRAMES = 100_000
YEARS = range(1700, 2251)  # What times in nanoseconds can hold.
DRIFT_SECONDS = 10
TIME_NAMES = "Times", "XTIME", "Time", "time"  # The first that a file has counts.

_STAMP = re.compile(r"\s*(\d{4})-(\d\d?)-(\d\d?)(?:[_T ](\d\d?)(?:[:_](\d\d?)(?:[:_](\d\d?))?)?)?")
_DECODER = xr.coders.CFDatetimeCoder(use_cftime=False)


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
    name = next(filter(dataset.__contains__, TIME_NAMES), None)
    if name is None:
        raise InputError(
            f"{dataset.url} has neither Times nor XTIME, so its frames have no time. Keep Times."
        )
    shape = dataset.variable(name).shape
    if 0 in shape:
        raise UnfinishedError(f"{dataset.url} holds no frame yet. Copy it again, or let WRF finish it.")
    if max(shape, default=1) > MAX_FRAMES:
        raise InputError(f"{dataset.url} has {shape[0]:,} frames, and the limit is {MAX_FRAMES:,}. Split it.")
    (stored,) = dataset.stored({name: None})
    return _stamped(dataset, stored) if stored.dtype.kind in "SO" else _counted(dataset, name, stored.ravel())


def _stamped(dataset: NetCdf, stored: NDArray[Any]) -> tuple[int, ...]:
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


def _counted(dataset: NetCdf, name: str, stored: NDArray[Any]) -> tuple[int, ...]:
    """XTIME is single precision and drifts, so a time close to a whole minute is taken to be that minute."""
    attributes = dataset.variable(name).attributes
    units = str(attributes.get("units", "")).strip() or "minutes" * (name == "XTIME")
    counts = dataset.decode(name, stored, attributes).astype(float)
    try:
        origin, seconds = _decode(dataset, counts, units, str(attributes.get("calendar", "standard")))
    except ValueError, OverflowError:
        raise InputError(
            f"{dataset.url}: {name}, in {units!r}, does not give a date from {YEARS[0]} to {YEARS[-1]} in "
            "the usual calendar. Keep WRF's Times, or give it units such as 'hours since 2016-09-26'."
        ) from None
    minutes = 60 * np.round(seconds / 60)
    drift = np.maximum(DRIFT_SECONDS, abs(seconds) * 2**-22) if (np.diff(minutes) != 0).all() else 0
    return tuple(
        origin + round(value) for value in np.where(abs(seconds - minutes) < drift, minutes, seconds)
    )


def _decode(dataset: NetCdf, counts: NDArray[Any], units: str, calendar: str) -> tuple[int, NDArray[Any]]:
    """The time that is counted from, and the seconds since. Units with no date count from the run's start."""
    if units == "day as %Y%m%d.%f":  # CDO's, which is not CF.
        days = pd.to_datetime([f"{day:.0f}" for day in counts // 1], format="%Y%m%d")
        moments = days.insert(0, days[0]) + pd.to_timedelta([0, *(counts % 1)], "D")
    else:
        unit, _, since = units.replace("_", " ").partition(" since ")
        if not since[:1].isdigit():
            since = str(dataset.attributes.get("SIMULATION_START_DATE")).replace("_", " ")
        coding = {"units": f"{unit} since {since}", "calendar": calendar}
        moments = pd.DatetimeIndex(_DECODER.decode(xr.Variable("time", [0, *counts], coding)).to_numpy())
    if not moments.year[1:].isin(YEARS).all():
        raise ValueError
    return round(moments[0].timestamp()), (moments[1:] - moments[0]).total_seconds().to_numpy()
