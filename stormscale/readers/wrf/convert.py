"""The values of a plan's frames: earth-relative, in CF's terms, and a block of frames at a time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stormscale import storage
from stormscale.errors import InputError
from stormscale.geo.interpolation import bilinear
from stormscale.geo.sphere import Field
from stormscale.geo.wind import to_earth
from stormscale.readers.wrf.fields import BUCKETS, GROUND, POSITIONS, RAIN, WEATHER, WIND, WIND_NAMES
from stormscale.readers.wrf.netcdf import in_parallel
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.placing import VALUES_AT_ONCE
from stormscale.readers.wrf.plan import Frame, Plan
from stormscale.readers.wrf.times import spell
from stormscale.storage import File

MAX_WIND = 200.0  # m/s
SAME = 0.02  # In m/s or K: what packing into 16 bits can change.
UNWRITTEN = 1e30  # NetCDF's default fill is 9.97e36.


def read_frames(
    frames: Sequence[Frame], names: Sequence[str], shape: tuple[int, ...] = ()
) -> dict[str, Field]:
    """WRF's variables as (frame, *shape), by default the grid's. Each file is opened once."""
    shape = shape or frames[0].grid.shape
    block = {name: np.empty((len(frames), *shape), np.float32) for name in names}
    stretches: dict[File, list[tuple[int, range]]] = defaultdict(list)
    for row, frame in enumerate(frames):
        found = stretches[frame.scan.file]
        first, steps = found[-1] if found else (-1, range(0))
        if found and row - first == len(steps) and frame.position == steps.stop:
            found[-1] = first, range(steps.start, steps.stop + 1)
        else:
            found.append((row, range(frame.position, frame.position + 1)))

    def fill(file: File) -> None:
        with open_netcdf(file) as dataset:
            for row, steps in stretches[file]:
                for name, values in zip(names, dataset.read(names, steps, len(shape)), strict=True):
                    if values.shape[1:] != shape:
                        raise InputError(f"{file.url}: {name} has the shape {values.shape[1:]}, not {shape}.")
                    block[name][row : row + len(steps)] = values

    if names:
        in_parallel(fill, list(stretches), remote=storage.is_remote(frames[0].scan.file.url))
    for values in block.values():
        if not values.max() < UNWRITTEN:
            values[values > UNWRITTEN] = np.nan
    return block


def read_weather(plan: Plan, part: slice) -> dict[str, Field]:
    """Wind, rain and the other surface fields that the files have, by CF name."""
    frames = plan.frames[part]
    sources = [*WIND, *(field.source for field in WEATHER.values()), *RAIN, *BUCKETS]
    block = read_frames(frames, [name for name in sources if name in plan.fields])
    weather = {}
    if plan.fields.issuperset(WIND):
        _check_wind(frames, block["U10"], block["V10"])
        eastward, northward = rotate(plan, frames, block["U10"], block["V10"])
        weather["wind_speed"] = np.sqrt(eastward**2 + northward**2)
        weather |= zip(WIND_NAMES, (eastward, northward), strict=True)
    weather |= {name: block[field.source] for name, field in WEATHER.items() if field.source in block}
    if "RAINNC" in block:
        weather["precipitation_amount"] = _rain(plan, part, block)
    return weather


def read_ground(plan: Plan, part: slice) -> dict[str, Field]:
    present = {name: field.source for name, field in GROUND.items() if field.source in plan.fields}
    block = read_frames(plan.frames[part], list(present.values()))
    return {name: block[source] for name, source in present.items()}


def rotate(plan: Plan, frames: Sequence[Frame], u: Field, v: Field) -> tuple[Field, Field]:
    """By the projection's own angle: SINALPHA is often absent, and sometimes has the wrong sign."""
    grids = [frame.grid for frame in frames] if plan.moving else [plan.grid]
    angle = np.array([grid.angle for grid in grids], np.float32)
    return to_earth(u, v, np.expand_dims(angle, tuple(range(1, u.ndim - 2))))


def _check_wind(frames: Sequence[Frame], u: Field, v: Field) -> None:
    strongest = np.maximum(abs(u).max(axis=(1, 2)), abs(v).max(axis=(1, 2)))
    for frame, wind in zip(frames, strongest, strict=True):
        if not 0 < wind < MAX_WIND:
            cause = "zero everywhere" if wind == 0 else "missing or impossible in some cells"
            raise InputError(
                f"{frame.scan.file.url}: the wind at {spell(frame.time)} is {cause}. The file is damaged or "
                "unfinished, or the run blew up. Replace it or take it out."
            )


def check_twins(plan: Plan) -> None:
    """Refuse frames of one time and lead that differ."""
    names = [name for name in (*WIND, "T2") if name in plan.fields]
    for chosen, twin in plan.twins:
        pairs = read_frames([chosen, twin], names).values()
        if not chosen.grid.matches(twin.grid) or any((abs(one - other) > SAME).any() for one, other in pairs):
            raise InputError(
                f"{chosen.scan.file.url} and {twin.scan.file.url} differ at {spell(chosen.time)} with the "
                "same lead: they are several simulations, such as an ensemble's members. Keep one."
            )


def check_standing(plan: Plan) -> None:
    """Without positions, only the terrain can give away that a nest moves."""
    if "HGT" in plan.fields and plan.fields.isdisjoint(POSITIONS):
        first, last = read_frames([plan.frames[0], plan.frames[-1]], ["HGT"])["HGT"]
        if (abs(first - last) > 1).any():
            raise InputError(
                f"{plan.frames[-1].scan.file.url} has no XLAT and XLONG, and its terrain changes, so its "
                "nest moves. Nothing else can place a moving nest: keep XLAT and XLONG when cutting."
            )


def _rain(plan: Plan, part: slice, block: dict[str, Field]) -> Field:
    """What fell since the cycle's frame before. Without one it is unknown, but for a lead of zero."""
    frames, before = plan.frames[part], plan.before[part]
    totals = dict(
        zip(((frame.cycle, frame.time) for frame in frames), _accumulated(frames, block), strict=True)
    )
    if others := [frame for frame in before if frame and (frame.cycle, frame.time) not in totals]:
        earlier = read_frames(others, [name for name in (*RAIN, *BUCKETS) if name in block])
        totals |= zip(
            ((frame.cycle, frame.time) for frame in others), _accumulated(others, earlier), strict=True
        )
    rain = np.empty_like(block["RAINNC"])
    for row, (frame, last) in enumerate(zip(frames, before, strict=True)):
        if last:
            start = totals[last.cycle, last.time]
            rain[row] = totals[frame.cycle, frame.time] - (
                _follow(start, last, frame) if plan.moving else start
            )
        else:
            rain[row] = np.nan if frame.lead else 0
    return np.maximum(rain, 0)


def _accumulated(frames: Sequence[Frame], block: dict[str, Field]) -> NDArray[Any]:
    total = np.zeros(block["RAINNC"].shape)
    bucket_mm = np.reshape([frame.scan.setup.bucket_mm for frame in frames], (-1, 1, 1))
    for name in filter(block.__contains__, (*RAIN, *BUCKETS)):
        total += block[name] * bucket_mm if name in BUCKETS else block[name]
    return total


def _follow(field: Field, source: Frame, target: Frame) -> Field:
    """A field of one frame on the cells of another, after the nest has moved."""
    across, up = source.grid.offset(target.grid)
    rows, columns = np.indices(field.shape)
    return bilinear(field, columns + round(across), rows + round(up))


def sample_wind(plan: Plan, lat: ArrayLike, lon: ArrayLike) -> tuple[Field, Field]:
    """Eastward and northward wind at places, as (time, place), with NaN outside the domain."""
    samples, count = [], 1 if plan.moving else max(VALUES_AT_ONCE // math.prod(plan.grid.shape), 1)
    for start in range(0, len(plan.frames), count):
        frames = plan.frames[start : start + count]
        wind = rotate(plan, frames, *read_frames(frames, WIND).values())
        samples.append(bilinear(np.stack(wind), *frames[0].grid.locate(lat, lon)))
    eastward, northward = np.concatenate(samples, axis=1)
    return eastward, northward
