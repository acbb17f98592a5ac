"""ECMWF's forecasts of tropical cyclones, in BUFR: one message for each storm, with all its members."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from stormscale.errors import InputError
from stormscale.geo.sphere import distance_km
from stormscale.readers.tables.quantities import QUANTITIES
from stormscale.readers.tracks.columns import mean_reach
from stormscale.tracks.series import Numbers

log = logging.getLogger(__name__)

# A message begins with its length and its edition, perhaps after the heading of a bulletin.
BUFR = re.compile(rb"BUFR(...)[\x03\x04]", re.DOTALL)
RADII_MS = 18
_KEPT = ("member", "lead", "lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km", "rmw_km")


def parse_bufr(content: bytes, url: str) -> pd.DataFrame:
    try:
        import eccodes
    except ImportError:
        raise InputError(f"{url} is BUFR, which needs ecCodes: pip install 'stormscale[bufr]'.") from None
    log.debug("%s: it is read as BUFR, with the model's highest 10 m wind in m/s, and is in UTC.", url)
    storms: list[pd.DataFrame] = []
    position = 0
    while start := BUFR.search(content, position):
        position = start.start() + max(int.from_bytes(start[1]), 1)
        place = f"{url}, message {len(storms) + 1}"
        if not content[start.start() : position].endswith(b"7777") or position > len(content):
            raise InputError(f"{place}: it is cut short. Copy the file again.")
        try:
            storms.append(
                _storm(*_decode(eccodes, content[start.start() : position])).assign(line=len(storms) + 1)
            )
        except eccodes.CodesInternalError, ValueError, KeyError:
            raise InputError(f"{place}: this is BUFR, but not a forecast of a cyclone's track.") from None
    return pd.concat(storms, ignore_index=True)


def _decode(eccodes: ModuleType, message: bytes) -> tuple[str, str, list[str], Numbers]:
    """The storm's id and name, and the message's keys with their values for each member."""
    with ExitStack() as stack:
        handle = eccodes.codes_new_from_message(message)
        stack.callback(eccodes.codes_release, handle)
        eccodes.codes_set(handle, "unpack", 1)
        keys, names = eccodes.codes_bufr_keys_iterator_new(handle), []
        stack.callback(eccodes.codes_bufr_keys_iterator_delete, keys)
        while eccodes.codes_bufr_keys_iterator_next(keys):
            names += eccodes.codes_bufr_keys_iterator_get_name(keys).split("#")[2:]
        values = eccodes.codes_get_array(handle, "numericValues").reshape(-1, len(names)).T
        number, name = (
            eccodes.codes_get(handle, f"#1#{key}") for key in ("stormIdentifier", "longStormName")
        )
    return number, name, names, np.where(abs(values) < 2e9, values, np.nan)


def _storm(number: str, name: str, names: list[str], values: Numbers) -> pd.DataFrame:
    steps = list(_steps(names, values))
    fixes = pd.DataFrame({ours: np.concatenate([step[ours] for step in steps]) for ours in _KEPT})
    issued = pd.Timestamp(*(int(values[names.index(part), 0]) for part in ("year", "month", "day", "hour")))
    return (
        fixes.assign(
            id=number,
            name=name,
            member=fixes["member"].astype(int).astype("str"),
            time=issued + pd.to_timedelta(fixes["lead"], "h"),
            issued=issued,
            agency="ECMWF",
        )
        # A member has no position before its storm forms, or after it dies.
        .dropna(subset=["lat", "lon", "time"])
    )


def _steps(names: list[str], values: Numbers) -> Iterator[dict[str, Any]]:
    """A message is a sequence in which each value belongs to the time and the position that came last."""
    last: dict[str, Any] = {}
    step: dict[str, Any] = {}
    for name, column in zip(names, values, strict=True):
        last[name] = column
        if name == "ensembleMemberNumber":
            last["timePeriod"] = np.zeros_like(column)
        elif name == "pressureReducedToMeanSeaLevel":
            step = {"member": last["ensembleMemberNumber"], "lead": last["timePeriod"]}
            step |= {"lat": last["latitude"], "lon": last["longitude"], "pressure_hpa": column / 100}
            step |= {"radius_km": column * np.nan, "quadrants": []}
            yield step
        elif name == "windSpeedAt10M":
            reach = distance_km(step["lat"], step["lon"], last["latitude"], last["longitude"])
            step |= {
                "max_wind_ms": column,
                "rmw_km": np.where(reach < QUANTITIES["rmw_km"].high, reach, np.nan),
            }
        elif "radius" in name.lower() and last["windSpeedThreshold"][0] == RADII_MS:
            step["quadrants"].append(column / 1000)
            step["radius_km"] = mean_reach(step["quadrants"])
