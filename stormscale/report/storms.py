"""The wind maps of the storms that the surrogate never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stormscale.report.atlas import Atlas, difference_scale, mark, stroke, wind_scale
from stormscale.report.basemap import round_step
from stormscale.report.blocks import Block, Choice, Figure
from stormscale.report.charts import Chart, Trace, band, compact, line, over_time, spread
from stormscale.report.colours import GREY, INK, RED, label

Arrays = dict[str, NDArray[Any]]

# The hourly maps of all storms share HOURS and CELL_HOURS, so that the page stays small on any grid.
MOST_STORMS, MOST_HOURS = 48, 120
HOURS, CELL_HOURS = 960, 1_000_000
ARROWS_ACROSS = 10


def choice(
    atlas: Atlas, model: str, storms: Sequence[str], load: Callable[[str], tuple[Arrays, pd.DataFrame]]
) -> Choice:
    """`load` gives a storm's stored fields and its hourly tracks. One storm is held at a time."""
    drawn = storms[-MOST_STORMS:]
    options = {storm: _blocks(atlas, model, *load(storm), len(drawn)) for storm in drawn}
    return Choice("Storm", options, f"The last {len(drawn)} of {len(storms)}." if drawn != storms else "")


def to_grid(values: NDArray[Any], atlas: Atlas) -> NDArray[Any]:
    """Maps that hold every so many rows and columns, at all of them."""
    step = -(-atlas.grid.shape[1] // values.shape[-1])
    rows, columns = (
        np.minimum((np.arange(size) + step // 2) // step, has - 1)
        for size, has in zip(atlas.grid.shape, values.shape[-2:], strict=True)
    )
    return values[..., rows[:, None], columns]


def _blocks(atlas: Atlas, model: str, fields: Arrays, tracks: pd.DataFrame, storms: int) -> list[Block]:
    fields = fields | {"wrf": np.hypot(fields["wrf_eastward"], fields["wrf_northward"])}
    strength = fields["wrf"].mean(axis=(1, 2))
    hours = np.union1d(spread(len(strength), min(MOST_HOURS, HOURS // storms)), strength.argmax())
    atlas = replace(atlas, most_cells=CELL_HOURS // storms // len(hours))
    wrf, field = (to_grid(fields[name].max(axis=0), atlas) for name in ("wrf", "speed"))
    footprint = Figure(
        "Peak-wind footprint",
        _comparison(atlas, model, wrf, field, _paths(atlas, tracks)),
        f"The highest hourly wind of the storm at each cell.{atlas.key}",
        "map",
    )
    skipped = f" {len(hours)} of the {len(strength)} hours are drawn." if len(hours) < len(strength) else ""
    drawn = {name: to_grid(values[hours], atlas) for name, values in fields.items() if name != "time"}
    return [_hourly(atlas, model, drawn | {"time": fields["time"][hours]}, tracks, skipped), footprint]


def _own(tracks: pd.DataFrame) -> pd.DataFrame:
    """The track of the storm that the run holds, or else the best track."""
    if "own_lat" not in tracks or tracks.own_lat.isna().all():
        return tracks
    return tracks.assign(lat=tracks.own_lat, lon=tracks.own_lon).dropna(subset="lat")


def _paths(atlas: Atlas, tracks: pd.DataFrame) -> list[Any]:
    """The best track is dashed, and that of WRF's own storm is solid."""
    own = _own(tracks)
    return [
        *atlas.path(tracks),
        *([] if own is tracks else [stroke(*atlas.grid.locate(own.lat, own.lon), INK, 1.4)]),
    ]


def _comparison(
    atlas: Atlas, model: str, wrf: NDArray[Any], field: NDArray[Any], above: list[Any]
) -> list[Chart]:
    """Three maps. Of arrays with a time axis they show the first hour, on scales that suit all hours."""
    speeds, differences = wind_scale(wrf, field), difference_scale("Surrogate − WRF", field - wrf)
    return [
        atlas.map("WRF", wrf, speeds, above),
        atlas.map("Surrogate", field, speeds, above, label(model)),
        atlas.map("Difference", field - wrf, differences, above, "red where the surrogate is higher"),
    ]


def _hourly(atlas: Atlas, model: str, fields: Arrays, track: pd.DataFrame, skipped: str) -> Figure:
    """The charts, in the order and with the roles (`meta`) that assets/storm.js fills in."""
    times = pd.to_datetime(fields["time"], unit="s")
    centre = _own(track).reindex(times)
    x, y = atlas.grid.locate(centre.lat, centre.lon)
    eye = mark("centre", "circle", 11, "#fff", INK)
    above = [stroke([], [], f"{INK}c0", 1, meta="arrows"), *_paths(atlas, track), eye]
    above.append(mark("cell", "square", 12, "#ffffff40", "#00b8d9"))
    sources = {"wrf": "wrf", "model": "speed", "lower": "lower", "upper": "upper"}
    speeds = {name: atlas.thin(fields[source]).astype(float).round(1) for name, source in sources.items()}
    arrows, key = _arrows(atlas, fields)
    hours = {
        **speeds,
        **arrows,
        "times": compact(times),
        "labels": list(times.strftime("%Y-%m-%d %H:%M UTC")),
        "start": fields["wrf"].mean(axis=(1, 2)).argmax(),
        "cell": _first_cell(atlas, speeds["wrf"].max(axis=0)),
        "x": atlas.columns,
        "y": atlas.rows,
        "lat": atlas.thin(atlas.domain.lat).round(2),
        "lon": atlas.thin(atlas.domain.lon).round(2),
        "centre": {"x": x, "y": y, "lat": centre.lat, "lon": atlas.eastings(centre.lon)},
    }
    tracks = [
        stroke(atlas.eastings(track.lon), track.lat, GREY, 1.2, "dash"),
        stroke(atlas.eastings(centre.lon), centre.lat, RED, 2),
        eye,
    ]
    maps = _comparison(atlas, model, fields["wrf"], fields["speed"], above)
    maps[:2] = [replace(chart, layout=chart.layout | {"annotations": key}) for chart in maps[:2]]
    charts = [*maps, _series(model, times), atlas.region("Track, and the area of the maps", tracks, 4)]
    note = "Choose a place on a map to see its wind over time, with the surrogate's 90% interval. "
    note += "The dashed line is the best track."
    note += "" if _own(track) is track else " The solid one follows WRF's own storm."
    return Figure("Hour by hour", charts, f"{note}{atlas.key}{skipped}", "storm", hours)


def _first_cell(atlas: Atlas, peak: NDArray[Any]) -> NDArray[np.intp]:
    """The cell whose series is shown before any click: that of the first station, or else the windiest."""
    if atlas.domain.stations.empty:
        return np.argwhere(peak == peak.max())[0]
    station = atlas.domain.stations.iloc[0]
    return np.array([np.abs(atlas.rows - station.y).argmin(), np.abs(atlas.columns - station.x).argmin()])


def _series(model: str, times: pd.DatetimeIndex) -> Chart:
    blank = np.zeros(len(times))
    interval, bounds = band(model, times, blank, blank)
    traces = [
        interval | {"meta": "interval"},
        bounds | {"meta": "bounds"},
        line("wrf", times, blank, meta="wrf", width=2),
        line(model, times, blank, meta="model", width=2),
    ]
    chart = over_time("Wind at the marked cell", traces)
    now = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": INK, "width": 1}}
    now |= dict.fromkeys(("x0", "x1"), compact(times)[0])
    return replace(chart, layout=chart.layout | {"shapes": [now]})


def _arrows(atlas: Atlas, fields: Arrays) -> tuple[Arrays, list[Trace]]:
    """`places` on (arrow, 2), vectors on (time, arrow, 2) in cells, and their key. Length grows as √speed."""
    spacing, strongest = -(-max(atlas.grid.shape) // ARROWS_ACROSS), fields["wrf"].max() + 0.1
    sparse, unit = slice(spacing // 2, None, spacing), 0.8 * spacing / np.sqrt(strongest)
    rows, columns = np.indices(atlas.grid.shape)[:, sparse, sparse].reshape(2, -1)
    to_grid = np.exp(-1j * atlas.grid.angle[rows, columns])
    arrows = {"places": np.stack([columns, rows], axis=-1)}
    for name, prefix in ("wrf", "wrf_"), ("model", ""):
        eastward, northward = (fields[prefix + part][:, rows, columns] for part in ("eastward", "northward"))
        wind = np.nan_to_num(eastward + 1j * northward)
        vectors = wind * to_grid * unit / np.sqrt(np.abs(wind) + 0.1)
        arrows[f"{name}_arrows"] = np.stack([vectors.real, vectors.imag], axis=-1).round(2)
    speeds = round_step(strongest / 8) * np.array([1, 4])
    tails = atlas.grid.shape[1] * np.array([0.45, 0.85])
    pen = {"arrowwidth": 1, "arrowhead": 3, "arrowcolor": INK, "font": {"size": 11}, "xanchor": "right"}
    pen |= {"axref": "x", "yref": "paper", "y": 1, "yshift": 10, "ay": 0}
    return arrows, [
        pen | {"text": f"{speed:g} m/s", "ax": tail, "x": tail + unit * np.sqrt(speed)}
        for speed, tail in zip(speeds, tails, strict=True)
    ]
