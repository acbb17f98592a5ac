"""Maps of the domain, as charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.geo.sphere import Field, wrap
from stormscale.report import colours
from stormscale.report.basemap import Basemap
from stormscale.report.charts import Chart, Trace, as_text, compact
from stormscale.report.colours import INK

MOST_CELLS = 12_000
INTERVAL = " (%{customdata[0]:.0f} to %{customdata[1]:.0f})"


class Scale(NamedTuple):
    title: str
    unit: str
    colours: Sequence[str]
    low: float
    high: float


def wind_scale(*speeds: ArrayLike) -> Scale:
    return Scale("Wind speed", "m/s", colours.WIND, 0, _ceiling(np.array(speeds), 1))


def error_scale(errors: ArrayLike) -> Scale:
    return Scale("RMSE", "m/s", colours.ERROR, 0, _ceiling(errors, 0.99))


def terrain_scale(heights: ArrayLike) -> Scale:
    return Scale("Terrain", "m", colours.TERRAIN, 0, _ceiling(heights, 1))


def difference_scale(title: str, differences: ArrayLike) -> Scale:
    reach = _ceiling(np.abs(differences), 0.998)
    return Scale(title, "m/s", colours.DIFFERENCE, -reach, reach)


def _ceiling(values: ArrayLike, quantile: float) -> float:
    return float(np.ceil(np.quantile(np.nan_to_num(values), quantile))) or 1.0


def stroke(
    x: ArrayLike, y: ArrayLike, colour: str, width: float, dash: str = "solid", **options: Any
) -> Trace:
    pen = {"color": colour, "width": width, "dash": dash}
    return {
        "x": compact(x, 5),
        "y": compact(y, 5),
        "mode": "lines",
        "line": pen,
        "hoverinfo": "skip",
    } | options


def mark(role: str, symbol: str, size: int, fill: str, edge: str) -> Trace:
    """A marker that the page's script places."""
    marker = {"symbol": symbol, "size": size, "color": fill, "line": {"color": edge, "width": 2}}
    return {"meta": role, "x": [], "y": [], "mode": "markers", "marker": marker, "hoverinfo": "skip"}


@dataclass(frozen=True)
class Atlas:
    """Maps show at most `most_cells` cells: those of `rows` and `columns`, with their own values."""

    domain: Domain
    grid: Grid
    most_cells: int = MOST_CELLS

    @cached_property
    def basemap(self) -> Basemap:
        return Basemap.of(self.domain)

    @property
    def stride(self) -> int:
        return int(np.ceil(np.sqrt(self.domain.lat.size / min(self.most_cells, MOST_CELLS))))

    @property
    def rows(self) -> NDArray[np.intp]:
        return self.thin(np.indices(self.grid.shape)[0])[:, 0]

    @property
    def columns(self) -> NDArray[np.intp]:
        return self.thin(np.indices(self.grid.shape)[1])[0]

    def thin(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[..., :: self.stride, :: self.stride]

    @property
    def key(self) -> str:
        """What the lines and marks mean."""
        thinned = f" One cell in {self.stride} is drawn along each axis." if self.stride > 1 else ""
        terrain = f" Thin lines are terrain, every {self.basemap.terrain_step_m:g} m."
        stations = " Triangles are stations." if len(self.domain.stations) else ""
        return f"{terrain if self.basemap.terrain[0].size else ''}{stations}{thinned}"

    def map(
        self,
        title: str,
        values: NDArray[Any],
        scale: Scale,
        above: Sequence[Trace] = (),
        caption: str = "",
        bounds: Sequence[ArrayLike] = (),
    ) -> Chart:
        """`values` and their `bounds` lie on the whole grid. Of several hours the first is shown."""
        meaning, bar = _colour_bar(scale, values)
        shading = {
            "type": "heatmap",
            "meta": "values",
            "x": self.columns,
            "y": self.rows,
            "z": compact(self.thin(values.reshape(-1, *self.grid.shape)[0]), 3),
            "zmin": scale.low,
            "zmax": scale.high,
            "zsmooth": "fast",
            "colorscale": colours.stops(scale.colours),
            "colorbar": bar,
            "hovertemplate": f"%{{z:.1f}} {scale.unit}{INTERVAL if bounds else ''}<extra></extra>",
            "customdata": np.moveaxis(self.thin(np.array(bounds, float)), 0, -1).round() if bounds else None,
        }
        xaxis = _axis(self.basemap.x_ticks, self.columns)
        yaxis = _axis(self.basemap.y_ticks, self.rows) | {"scaleanchor": "x", "constraintoward": "top"}
        layout = {"meta": "map", "margin": {"l": 50, "r": 4, "t": 20, "b": 80}, "hoverdistance": 5}
        return Chart(title, meaning, "", [shading, {"layer": "land"}, *above], caption, xaxis, yaxis, layout)

    @property
    def layers(self) -> list[tuple[str, list[Trace]]]:
        """What `map` and `region` ask the page for."""
        lat, lon = self._outline
        coast_lat, coast_lon = self.grid.position(*self.basemap.coast)
        outline = stroke(lon, lat, INK, 1, fill="toself", fillcolor="#fbdc9b60")
        return [
            ("land", self._land),
            ("domain", [outline, stroke(self.eastings(coast_lon), coast_lat, INK, 0.8)]),
        ]

    @property
    def _outline(self) -> tuple[Field, Field]:
        corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]) * np.subtract(self.grid.shape, 1)
        y, x = (np.interp(np.linspace(0, 4, 81), range(5), side) for side in corners.T)
        lat, lon = self.grid.position(x, y)
        return lat, self.eastings(lon)

    @property
    def _land(self) -> list[Trace]:
        stations, coast, terrain = self.domain.stations, self.basemap.coast, self.basemap.terrain
        marker = {"symbol": "triangle-up", "size": 9, "color": "#fff", "line": {"color": INK, "width": 1}}
        places = {"x": compact(stations.x), "y": compact(stations.y), "text": as_text(stations["name"])}
        return [
            stroke(*terrain, f"{INK}50", 0.6),
            stroke(*coast, "#ffffff90", 3),
            stroke(*coast, INK, 1.1),
            places | {"mode": "markers", "marker": marker, "hoverinfo": "text"},
        ]

    def path(self, track: pd.DataFrame) -> list[Trace]:
        """A track on a map of the domain."""
        x, y = self.grid.locate(track.lat, track.lon)
        return [stroke(x, y, "#ffffffb0", 3.5), stroke(x, y, INK, 1.4, "dash")]

    def eastings(self, lon: ArrayLike) -> Field:
        return eastings(lon, self.domain.lon.flat[self.domain.lon.size // 2])

    def region(self, title: str, tracks: Sequence[Trace], reach: float) -> Chart:
        """Tracks around the domain's outline."""
        return region(title, [{"layer": "domain"}, *tracks], *self._outline, reach)


def eastings(lon: ArrayLike, middle: float | np.floating) -> Field:
    """Longitudes near `middle`, which run on across the date line."""
    return np.asarray(middle + wrap(np.asarray(lon) - middle))


def region(title: str, traces: Sequence[Trace], lat: Field, lon: Field, reach: float) -> Chart:
    """A chart by longitude and latitude, to `reach` degrees beyond some places."""
    xaxis = {"range": [lon.min() - reach, lon.max() + reach]}
    aspect = {"scaleanchor": "x", "scaleratio": 1 / max(np.cos(np.radians(lat.mean())), 0.2)}
    yaxis = {"range": [lat.min() - reach / 2, lat.max() + reach / 2], **aspect}
    return Chart(title, "Longitude (°E)", "Latitude (°N)", traces, "", xaxis, yaxis)


def _colour_bar(scale: Scale, values: NDArray[Any]) -> tuple[str, dict[str, Any]]:
    """Its title and its look. An end that the values pass is marked, and the title says how far they go."""
    title = f"{scale.title} ({scale.unit})"
    bar = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom", "ypad": 5, "len": 0.9}
    bar |= {"thickness": 9, "outlinewidth": 0}
    lowest, highest = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    signs = "≤" if lowest < scale.low else "", "", "≥" if highest > scale.high else ""
    if any(signs):
        ticks = np.linspace(scale.low, scale.high, 3)
        texts = [f"{sign}{tick:g}".replace("-", "−") for sign, tick in zip(signs, ticks, strict=True)]
        bar |= {"tickvals": ticks, "ticktext": texts}
        title += f": {lowest:.1f} to {highest:.1f}".replace("-", "−")
    return title, bar


def _axis(ticks: dict[float, str], cells: NDArray[np.intp]) -> dict[str, Any]:
    return {
        "range": [-0.5, cells[-1] + 0.5],
        "tickvals": list(ticks),
        "ticktext": list(ticks.values()),
        "tickfont": {"size": 11},
        "tickangle": 0,
        "constrain": "domain",
        "showgrid": False,
        "zeroline": False,
        "automargin": False,
    }
