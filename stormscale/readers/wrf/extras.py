"""Variables on request, under WRF's names and moved to the centres of the cells."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stormscale.errors import InputError
from stormscale.geo.sphere import Field
from stormscale.readers.wrf.convert import read_frames, rotate
from stormscale.readers.wrf.fields import UNITS, WIND, WIND_NAMES
from stormscale.readers.wrf.opening import open_netcdf
from stormscale.readers.wrf.plan import Plan

MAX_FRAME_VALUES = 30_000_000
STAGGERED = "bottom_top_stag", "south_north_stag", "west_east_stag"
WIND_ALOFT = {"U": "eastward_wind_aloft", "V": "northward_wind_aloft"}


class Extra(NamedTuple):
    """One variable, or U with V. `dimensions` and `shape` are those of a destaggered frame."""

    attributes: dict[str, dict[str, str]]
    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    staggering: dict[str, tuple[bool, ...]]


def describe_extras(plan: Plan, names: Sequence[str]) -> list[Extra]:
    """Either of U and V brings both, since they are turned to the compass together."""
    extras = [_describe(plan, name) for name in names if name not in (*WIND, *WIND_ALOFT)]
    if not WIND_ALOFT.keys().isdisjoint(names):
        u, v = (_describe(plan, name) for name in WIND_ALOFT)
        attributes = {
            name: {
                "standard_name": standard,
                "long_name": f"{standard.replace('_', ' ')} on WRF's levels",
                "units": "m s-1",
            }
            for name, standard in zip(WIND_ALOFT.values(), WIND_NAMES, strict=True)
        }
        extras.append(u._replace(attributes=attributes, staggering=u.staggering | v.staggering))
    return extras


def _describe(plan: Plan, name: str) -> Extra:
    file = plan.frames[0].scan.file
    with open_netcdf(file) as dataset:
        if name not in dataset:
            raise InputError(f"{file.url} has no variable {name}.")
        variable = dataset.variable(name)
        sizes = dict(zip(dataset.dimensions(name), variable.shape, strict=True))
        attributes = {
            "long_name": str(variable.attributes.get("description", "")),
            "units": UNITS.get(name) or str(variable.attributes.get("units", "")),
        }
    sizes = {axis: size for axis, size in sizes.items() if axis.lower() not in ("time", "xtime")}
    shape = tuple(size - (axis in STAGGERED) for axis, size in sizes.items())
    if shape[-2:] != plan.grid.shape:
        raise InputError(f"{file.url}: {name} is not a field on the grid, or its staggered edge was cut off.")
    if math.prod(shape) > MAX_FRAME_VALUES:
        raise InputError(
            f"{file.url}: a frame of {name} has over {MAX_FRAME_VALUES:,} values. Cut out fewer levels."
        )
    dimensions = (*(axis.removesuffix("_stag") for axis in list(sizes)[:-2]), "y", "x")
    return Extra({name: attributes}, dimensions, shape, {name: tuple(axis in STAGGERED for axis in sizes)})


def read_extra(plan: Plan, extra: Extra) -> dict[str, Field]:
    fields = []
    for name, staggered in extra.staggering.items():
        values = read_frames(plan.frames, [name], tuple(np.add(extra.shape, staggered).tolist()))[name]
        for axis in np.flatnonzero(staggered) + 1:
            faces = np.moveaxis(values, axis, 0)
            values = np.moveaxis((faces[:-1] + faces[1:]) / 2, 0, axis)
        fields.append(values)
    return dict(zip(extra.attributes, rotate(plan, *fields) if len(fields) == 2 else fields, strict=True))
