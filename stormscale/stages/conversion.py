"""A plan's frames as a CF Zarr store, written in blocks so that memory does not grow with the run."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from stormscale.geo.sphere import Field
from stormscale.readers.wrf.centre import low_centres
from stormscale.readers.wrf.convert import check_standing, check_twins, read_ground, read_weather
from stormscale.readers.wrf.extras import describe_extras, read_extra
from stormscale.readers.wrf.fields import GROUND, WEATHER
from stormscale.readers.wrf.plan import Plan
from stormscale.readers.wrf.times import HOUR
from stormscale.workspace.stores import BLOCK_VALUES, TIME_ATTRIBUTES, WIND_ATTRIBUTES, Writer, chunk_shape
from stormscale.workspace.versions import stamp

ATTRIBUTES: dict[str, dict[str, str]] = {
    **WIND_ATTRIBUTES,
    **{
        name: {"standard_name": name, "long_name": field.long_name, "units": field.units}
        for name, field in (WEATHER | GROUND).items()
    },
    "precipitation_amount": {
        "standard_name": "precipitation_amount",
        "long_name": "rain since the frame before, in the same cycle",
        "units": "kg m-2",
    },
}
MAP = "time", "y", "x"

# No x or y holds for every frame of a moving nest, and a reader must not be led to think that one does.
MOVING_NAMES = {"x": "frame_x", "y": "frame_y", "lat": "lat", "lon": "lon"}

Centre = tuple[int, float, float]


def write_store(
    url: str, plan: Plan, variables: Sequence[str], advance: Callable[[], None] = lambda: None
) -> list[Centre]:
    """Returns the time, latitude and longitude of WRF's storm, for the frames whose pressure shows one.

    `advance` is called once for each frame.
    """
    extras = describe_extras(plan, variables)
    check_twins(plan)
    check_standing(plan)
    writer = Writer(url)
    _write_coordinates(writer, plan)
    centres = _write_surface(writer, plan, advance)
    for extra in extras:
        dimensions = "time", *extra.dimensions
        for part in _parts(plan, dimensions, extra.shape):
            _write_block(writer, plan, part, read_extra(plan, part, extra), dimensions, extra.attributes)
    setup = plan.frames[0].scan.setup
    source = f"WRF, domain d{setup.domain:02}" if setup.domain else "WRF"
    about = {"Conventions": "CF-1.11", "source": source, "comment": " ".join(plan.notices)}
    writer.finish(about | dict(setup.physics) | stamp("store"))
    return centres


def _parts(plan: Plan, dimensions: tuple[str, ...], shape: tuple[int, ...]) -> list[slice]:
    size = chunk_shape(dimensions, (len(plan.frames), *shape))[0]
    return [slice(start, start + size) for start in range(0, len(plan.frames), size)]


def _write_coordinates(writer: Writer, plan: Plan) -> None:
    times, cycles = np.array([(frame.time, frame.cycle) for frame in plan.frames], np.int64).T
    writer.add("time", ("time",), times, {"standard_name": "time", "axis": "T", **TIME_ATTRIBUTES})
    writer.add("cycle", ("time",), cycles, {"standard_name": "forecast_reference_time", **TIME_ATTRIBUTES})
    writer.add("lead", ("time",), (times - cycles) / HOUR, {"standard_name": "forecast_period", "units": "h"})
    for name, (dimensions, values, attributes) in plan.grid.coordinates().items():
        if not (plan.moving and name in MOVING_NAMES):
            writer.add(name, dimensions, values, attributes)
            continue
        attributes.pop("axis", None)
        stored, dimensions = MOVING_NAMES[name], ("time", *dimensions)
        writer.declare(stored, dimensions, (len(times), *values.shape), values.dtype, attributes)
        for part in _parts(plan, dimensions, values.shape):
            writer.write(
                stored, part.start, np.array([getattr(frame.grid, name) for frame in plan.frames[part]])
            )


def _write_surface(writer: Writer, plan: Plan, advance: Callable[[], None]) -> list[Centre]:
    ground = {} if plan.moving else read_ground(plan, slice(1))
    for name, values in ground.items():
        writer.add(
            name, MAP[1:], values[0], ATTRIBUTES[name] | {"grid_mapping": "crs", "coordinates": "lat lon crs"}
        )

    def convert(part: slice) -> list[Centre]:
        block = read_weather(plan, part) | (read_ground(plan, part) if plan.moving else {})
        _write_block(writer, plan, part, block, MAP, ATTRIBUTES)
        return _centres(plan, part, ground | block)

    parts, centres = _parts(plan, MAP, plan.grid.shape), []
    with ThreadPoolExecutor(2 if 2 * math.prod(plan.grid.shape) < BLOCK_VALUES else 1) as pool:
        for part, found in zip(parts, pool.map(convert, parts), strict=True):
            centres += found
            for _ in plan.frames[part]:
                advance()
    return centres


def _write_block(
    writer: Writer,
    plan: Plan,
    part: slice,
    block: Mapping[str, Field],
    dimensions: tuple[str, ...],
    attributes: Mapping[str, Mapping[str, Any]],
) -> None:
    coordinates = "lat lon crs cycle lead" + " frame_x frame_y" * plan.moving
    for name, values in block.items():
        labels = {**attributes[name], "grid_mapping": "crs", "coordinates": coordinates}
        writer.declare(name, dimensions, (len(plan.frames), *values.shape[1:]), np.float32, labels)
        writer.write(name, part.start, values)


def _centres(plan: Plan, part: slice, block: Mapping[str, Field]) -> list[Centre]:
    if "surface_air_pressure" not in block or "surface_altitude" not in block:
        return []
    cells = low_centres(
        block["surface_air_pressure"], block["surface_altitude"], block.get("air_temperature")
    )
    centres = []
    for frame, x, y in zip(plan.frames[part], *cells, strict=True):
        if np.isfinite(x):
            lat, lon = frame.grid.position(x, y)
            centres.append((frame.time, round(float(lat), 3), round(float(lon), 3)))
    return centres
