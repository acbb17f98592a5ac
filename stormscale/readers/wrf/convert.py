"""The values of a plan's frames: earth-relative, in CF's terms, and a block of frames at a time."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stormscale import storage
from stormscale.errors import InputError
from stormscale.geo.interpolation import bilinear
from stormscale.geo.sphere import Field
from stormscale.geo.wind import to_earth
from stormscale.readers.wrf.fields import BUCKETS, GROUND, POSITIONS, RAIN, WEATHER, WIND, WIND_NAMES
from stormscale.readers.wrf.netcdf import in_parallel
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.plan import Frame, Plan
from stormscale.readers.wrf.times import spell
from stormscale.storage import File

MAX_WIND = 200.0  # m/s
SAME = 0.02  # In m/s or K: what packing into 16 bits can change.
ROUNDING_MM = 0.05  # Accumulated rain that falls by more than this has tipped into a bucket.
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


def weather_names(plan: Plan) -> list[str]:
    """What `read_weather` gives."""
    wind = ["wind_speed", *WIND_NAMES] if plan.fields.issuperset(WIND) else []
    copied = [name for name, field in WEATHER.items() if field.source in plan.fields]
    return wind + copied + ["precipitation_amount"] * ("RAINNC" in plan.fields)


@np.errstate(over="ignore")
def read_weather(plan: Plan) -> dict[str, Field]:
    """Wind, rain and the other surface fields that the files have, by CF name."""
    frames = plan.frames
    sources = [*WIND, *(field.source for field in WEATHER.values()), *RAIN, *BUCKETS.values()]
    block = read_frames(frames, [name for name in sources if name in plan.fields])
    weather = {}
    if plan.fields.issuperset(WIND):
        eastward, northward = rotate(plan, block["U10"], block["V10"])
        weather["wind_speed"] = np.sqrt(eastward**2 + northward**2)
        _check_wind(frames, weather["wind_speed"])
        weather |= zip(WIND_NAMES, (eastward, northward), strict=True)
    weather |= {name: block[field.source] for name, field in WEATHER.items() if field.source in block}
    if "RAINNC" in block:
        weather["precipitation_amount"] = _rain(plan, block)
    return weather


def read_ground(plan: Plan) -> dict[str, Field]:
    present = {name: field.source for name, field in GROUND.items() if field.source in plan.fields}
    block = read_frames(plan.frames, list(present.values()))
    return {name: block[source] for name, source in present.items()}


def rotate(plan: Plan, u: Field, v: Field) -> tuple[Field, Field]:
    """By the projection's own angle: SINALPHA is often absent, and sometimes has the wrong sign."""
    grids = [frame.grid for frame in plan.frames] if plan.moving else [plan.grid]
    angle = np.array([grid.angle for grid in grids], np.float32)
    return to_earth(u, v, np.expand_dims(angle, tuple(range(1, u.ndim - 2))))


def _check_wind(frames: Sequence[Frame], speed: Field) -> None:
    for frame, wind in zip(frames, speed.max(axis=(1, 2)), strict=True):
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


def _rain(plan: Plan, block: dict[str, Field]) -> Field:
    """What fell since the cycle's frame before. Without one it is unknown, but for a lead of zero."""
    names = [name for name in (*RAIN, *BUCKETS.values()) if name in block]
    totals = _by_frame(plan.frames, {name: block[name] for name in names})
    if others := [frame for frame in plan.before if frame and (frame.cycle, frame.time) not in totals]:
        totals |= _by_frame(others, read_frames(others, names))
    rain = np.zeros_like(block["RAINNC"])
    for fallen, frame, last in zip(rain, plan.frames, plan.before, strict=True):
        if not last:
            fallen += np.nan if frame.lead else 0
            continue
        now, then = totals[frame.cycle, frame.time], totals[last.cycle, last.time]
        gain = {
            name: now[name] - (_follow(then[name], last, frame) if plan.moving else then[name])
            for name in names
        }
        for name in filter(gain.__contains__, RAIN):
            fallen += gain[name]
            if name in BUCKETS and (bucket_mm := frame.scan.setup.bucket_mm):
                fallen += bucket_mm * gain.get(BUCKETS[name], gain[name] < -ROUNDING_MM)
    return np.maximum(rain, 0, out=rain)


def _by_frame(frames: Sequence[Frame], block: dict[str, Field]) -> dict[tuple[int, int], dict[str, Field]]:
    return {
        (frame.cycle, frame.time): {name: values[row] for name, values in block.items()}
        for row, frame in enumerate(frames)
    }


def _follow(field: Field, source: Frame, target: Frame) -> Field:
    """A field of one frame on the cells of another, after the nest has moved."""
    across, up = source.grid.offset(target.grid)
    rows, columns = np.indices(field.shape)
    return bilinear(field, columns + round(across), rows + round(up))
