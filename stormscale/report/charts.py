"""Charts as plain data for plotly.js. Users' names enter them only through `as_text`."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from stormscale.report.colours import GREY, style
from stormscale.report.columns import heading

Trace = dict[str, Any]

SPEED = "Wind speed (m/s)"
MOST_DOTS = 1500
HOURS = {
    "dtickrange": [60_000, 86_399_000],
    "value": "%H:%M\n%-d %b",
}  # Dates with a year overlap on a phone.


@dataclass(frozen=True)
class Chart:
    """`x` and `y` are the axes' titles, with units. `title` and `caption` are set as text by the page."""

    title: str
    x: str
    y: str
    traces: Sequence[Trace]
    caption: str = ""
    xaxis: dict[str, Any] = field(default_factory=dict)
    yaxis: dict[str, Any] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)

    @property
    def plot(self) -> dict[str, Any]:
        axes = {
            "xaxis": {"title": {"text": self.x}} | self.xaxis,
            "yaxis": {"title": {"text": self.y}} | self.yaxis,
        }
        return {"data": self.traces, "layout": axes | self.layout}


def as_text(names: Iterable[Any]) -> list[str]:
    """plotly.js would read tags in a label as formatting and links."""
    return [html.escape(str(name), quote=False) for name in names]


def compact(values: ArrayLike, digits: int = 4) -> NDArray[Any]:
    """Times as text, and numbers rounded to `digits` significant digits of the largest."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return np.datetime_as_string(array, "auto")  # plotly.js would move a number into the reader's zone.
    array = array.astype(float)
    largest = np.abs(array[np.isfinite(array)]).max(initial=0) or 1
    return array.round(digits - 1 - int(np.floor(np.log10(largest))))


def line(name: str, x: ArrayLike, y: ArrayLike, /, *, width: float = 1.8, **options: Any) -> Trace:
    label, colour, dash, symbol = style(name)
    return {
        "name": label,
        "legendgroup": name,
        "x": compact(x, 5),
        "y": compact(y),
        "mode": "lines",
        "line": {"color": colour, "dash": dash, "width": width},
        "marker": {"color": colour, "symbol": symbol, "size": 6},
    } | options


def band(name: str, x: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> list[Trace]:
    """The area between two bounds, broken where they are missing, and an unseen line for hovering."""
    places, low, high = compact(x, 5), compact(lower), compact(upper)
    known = np.flatnonzero(np.isfinite(low + high))
    spells = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    xs = [value for at in spells for value in (*places[at].tolist(), *places[at[::-1]].tolist(), None)]
    ys = [value for at in spells for value in (*low[at].tolist(), *high[at[::-1]].tolist(), None)]
    fill = {"fill": "toself", "fillcolor": f"{style(name).colour}2b", "hoverinfo": "skip"}
    hover = {"customdata": low, "hovertemplate": "%{customdata:.1f} to %{y:.1f}"}
    bounds = line(name, x, upper, width=0, name=f"{style(name).label}, interval", **hover)
    return [{"legendgroup": name, "x": xs, "y": ys, "mode": "none"} | fill, bounds] if len(known) else []


def bars(name: str, x: ArrayLike, y: ArrayLike) -> Trace:
    marker = {"color": style(name).colour}
    return {"type": "bar", "name": style(name).label, "x": compact(x), "y": compact(y), "marker": marker}


def grouped_bars(title: str, scores: pd.DataFrame, by: str, measure: str) -> Chart:
    """A bar for each model, at each value of the column `by`."""
    traces = [
        bars(model, [], rows[measure]) | {"x": as_text(rows[by]), "legendgroup": model}
        for model, rows in scores.groupby("model", sort=False)
    ]
    axis = "{} ({})".format(*heading(measure))
    return Chart(
        title, "", axis, traces, xaxis={"type": "category"}, layout={"bargap": 0.4, "bargroupgap": 0.12}
    )


def guide(x: Sequence[Any], y: Sequence[Any]) -> Trace:
    """A reference line."""
    pen = {"color": GREY, "width": 1, "dash": "dash"}
    return {"x": x, "y": y, "mode": "lines", "line": pen, "hoverinfo": "skip"}


def over_time(title: str, traces: Sequence[Trace], clock: str = "UTC", y: str = SPEED) -> Chart:
    xaxis = {"type": "date", "tickangle": 0, "tickformatstops": [HOURS], "hoverformat": "%Y-%m-%d %H:%M"}
    return Chart(
        title, f"Time ({clock})", y, traces, "", xaxis, {"hoverformat": ".1f"}, {"hovermode": "x unified"}
    )


def scatter(title: str, caption: str, across: str, up: str, x: ArrayLike, y: ArrayLike) -> Chart:
    """Speeds of `up` against those of `across`, with the diagonal and the least-squares line of all pairs."""
    pairs = np.array([x, y], float)
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    top = float(pairs.max(initial=1)) * 1.04
    dots = pairs[:, np.argsort(pairs.sum(axis=0))[spread(pairs.shape[1], MOST_DOTS)]]
    marker = {"color": style(up).colour, "size": 4, "opacity": 0.4 if pairs.shape[1] > 300 else 0.7}
    traces = [line(up, *dots, mode="markers", marker=marker, legendgroup=None), guide([0, top], [0, top])]
    if pairs.size and np.ptp(pairs[0]):
        ends = np.array([pairs[0].min(), pairs[0].max()])
        fitted = np.polyval(np.polyfit(pairs[0], pairs[1], 1), ends)
        traces.append(line("measured", ends, fitted, hoverinfo="skip", legendgroup=None))
    axis = {"range": [0, top]}
    return Chart(
        title, f"{style(across).label} (m/s)", f"{style(up).label} (m/s)", traces, caption, axis, axis
    )


def histogram(title: str, name: str, what: str, errors: ArrayLike, reach: float) -> Chart:
    """The density of errors within ± `reach` m/s, beside the normal distribution fitted to all of them."""
    values = np.asarray(errors, float)
    values = values[np.isfinite(values)]
    counts, edges = np.histogram(values, 25, (-reach, reach))
    traces = [bars(name, (edges[1:] + edges[:-1]) / 2, counts / max(len(values), 1) / np.diff(edges))]
    caption = ""
    if len(values) and (deviation := values.std()):
        x = np.linspace(-reach, reach, 61)
        density = np.exp(-0.5 * ((x - values.mean()) / deviation) ** 2) / deviation / np.sqrt(2 * np.pi)
        traces.append(line("normal", x, density, width=1.4))
        caption = f"{values.mean():+.2f} ± {deviation:.2f} m/s".replace("-", "−")
    return Chart(title, f"{what} (m/s)", "Density (s/m)", traces, caption)


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` positions, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
