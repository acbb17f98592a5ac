"""A plan's frames as a lazy CF dataset, with one Dask task for each block of frames."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from stormscale.geo.sphere import Field
from stormscale.readers.wrf.convert import (
    check_standing,
    check_twins,
    read_ground,
    read_weather,
    weather_names,
)
from stormscale.readers.wrf.extras import describe_extras, read_extra
from stormscale.readers.wrf.fields import GROUND, WEATHER
from stormscale.readers.wrf.plan import Plan
from stormscale.readers.wrf.times import HOUR
from stormscale.workspace.stores import WIND_ATTRIBUTES, chunk_shape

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


def to_dataset(plan: Plan, variables: Sequence[str] = ()) -> xr.Dataset:
    """Values are read, checked and turned to the compass only when they are computed."""
    extras = describe_extras(plan, variables)
    check_twins(plan)
    check_standing(plan)
    fields = _lazy(plan, read_weather, {name: ATTRIBUTES[name] for name in weather_names(plan)})
    ground = {name: ATTRIBUTES[name] for name, field in GROUND.items() if field.source in plan.fields}
    if plan.moving:
        fields |= _lazy(plan, read_ground, ground)
    else:
        fields |= {name: field[0] for name, field in _lazy(plan[:1], read_ground, ground).items()}
    for extra in extras:
        sizes = dict(zip(extra.dimensions, extra.shape, strict=True))
        fields |= _lazy(plan, partial(read_extra, extra=extra), extra.attributes, sizes)
    for field in fields.values():
        field.attrs["grid_mapping"] = "crs"
    setup = plan.frames[0].scan.setup
    source = f"WRF, domain d{setup.domain:02}" if setup.domain else "WRF"
    about = {"Conventions": "CF-1.11", "source": source, "comment": " ".join(plan.notices)}
    return xr.Dataset(fields, _coordinates(plan), about | dict(setup.physics))


def _lazy(
    plan: Plan,
    read: Callable[[Plan], Mapping[str, Field]],
    attributes: Mapping[str, Mapping[str, Any]],
    sizes: Mapping[str, int] | None = None,
    dtype: type = np.float32,
) -> dict[str, xr.Variable]:
    """The variables that `read` gives together. `sizes` are those of one frame, by default the grid's."""
    sizes = sizes or dict(zip("yx", plan.grid.shape, strict=True))
    dimensions, frames = ("time", *sizes), len(plan.frames)
    step = chunk_shape(dimensions, (frames, *sizes.values()))[0]
    parts = [plan[start : start + step] for start in range(0, frames, step)]
    blocks = [dask.delayed(partial(read, part), traverse=False)() for part in parts]
    variables: dict[str, xr.Variable] = {}
    for name, labels in attributes.items():
        chunks = [
            da.from_delayed(block[name], (len(part.frames), *sizes.values()), dtype)
            for block, part in zip(blocks, parts, strict=True)
        ]
        variables[name] = xr.Variable(dimensions, da.concatenate(chunks), dict(labels))
    return variables


def _coordinates(plan: Plan) -> dict[str, Any]:
    times, cycles = np.array([(frame.time, frame.cycle) for frame in plan.frames], np.int64).T
    coordinates: dict[str, Any] = {
        "time": ("time", _moments(times), {"standard_name": "time", "axis": "T"}),
        "cycle": ("time", _moments(cycles), {"standard_name": "forecast_reference_time"}),
        "lead": ("time", (times - cycles) / HOUR, {"standard_name": "forecast_period", "units": "h"}),
        **plan.grid.coordinates(),
    }
    if plan.moving:
        # No x or y holds for every frame, and a reader must not be led to think that one does.
        for axis in "xy":
            labels = {key: value for key, value in coordinates.pop(axis)[2].items() if key != "axis"}
            values = [getattr(frame.grid, axis) for frame in plan.frames]
            coordinates[f"frame_{axis}"] = ("time", axis), values, labels
        coordinates |= _lazy(
            plan, _positions, {name: coordinates[name][2] for name in ("lat", "lon")}, dtype=float
        )
    return coordinates


def _moments(seconds: Any) -> Any:
    return seconds.astype("datetime64[s]").astype("datetime64[ns]")


def _positions(plan: Plan) -> dict[str, Field]:
    lat, lon = np.swapaxes([(frame.grid.lat, frame.grid.lon) for frame in plan.frames], 0, 1)
    return {"lat": lat, "lon": lon}
