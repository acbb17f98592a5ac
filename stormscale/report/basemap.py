"""What every map of the domain shows beneath and around its values, in fractional cell indices."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from contourpy import LineType, contour_generator
from numpy.typing import NDArray

from stormscale.features.cases import Domain
from stormscale.geo.sphere import Field, wrap

Lines = tuple[Field, Field]  # x and y, with NaN between one line and the next.

MOST_CELLS_ACROSS = 150


@dataclass(frozen=True)
class Basemap:
    """Terrain has a contour every `terrain_step_m`. The ticks label places on the lower and left edges."""

    coast: Lines
    terrain: Lines
    terrain_step_m: float
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]

    @classmethod
    def of(cls, domain: Domain) -> Self:
        highest = float(domain.terrain_m.max())
        step = round_step(max(highest, 200) / 6)
        return cls(
            _contours(domain.land, [0.5]),
            _contours(domain.terrain_m, np.arange(step, highest, step)),
            step,
            _ticks(np.unwrap(domain.lon[0], period=360), "WE"),
            _ticks(domain.lat[:, 0], "SN"),
        )


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least))


def _contours(values: NDArray[Any], levels: Any) -> Lines:
    stride = -(-max(values.shape) // MOST_CELLS_ACROSS)
    coarse = values[::stride, ::stride].astype(float)
    if min(coarse.shape) < 2:
        return np.empty(0), np.empty(0)
    generator = contour_generator(z=coarse, line_type=LineType.Separate)
    pieces = [
        np.vstack([_soften(points), [np.nan] * 2]) for level in levels for points in generator.lines(level)
    ]
    x, y = np.vstack([np.empty((0, 2)), *pieces]).T * stride
    return x, y


def _soften(points: Any) -> Any:
    """Cut the corners of a line (Chaikin, 1974), which would otherwise show the cells' staircase."""
    cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], axis=1)
    return np.vstack([points[0], cuts.reshape(-1, 2), points[-1]])


def _ticks(degrees: NDArray[Any], sides: str) -> dict[float, str]:
    """Where round degrees cross an edge, along which they need not rise steadily."""
    step = round_step(max(np.ptp(degrees), 1e-3) / 5)
    counts = np.floor(degrees / step)
    ticks = {}
    for cell in np.flatnonzero(np.diff(counts)):
        value = step * counts[cell : cell + 2].max()
        place = cell + (value - degrees[cell]) / (degrees[cell + 1] - degrees[cell])
        value = round(float(wrap(value)), 6)
        ticks[float(place)] = f"{abs(value):g}°{sides[value >= 0]}"
    return ticks
