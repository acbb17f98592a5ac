"""The page of `hazard`."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from stormscale.geo.sphere import wrap
from stormscale.report.atlas import Atlas, wind_scale
from stormscale.report.blocks import Alert, Answer, Block, Choice, Figure, Part, Section, Table, Tables
from stormscale.report.charts import SPEED, Chart, as_text, band, line
from stormscale.report.colours import style
from stormscale.report.page import render
from stormscale.site.model import GUST

USUAL_PERIOD = 50
HEADINGS = {
    "value": GUST,
    "lower": f"{GUST}_lower",
    "upper": f"{GUST}_upper",
    "empirical": ("speed", "Counted from the storms"),
    "wind_speed": ("speed", "Grid-scale wind"),
    "wind_from_direction": "direction",
}


def page(
    tables: Tables,
    maps: xr.Dataset | None,
    atlas: Atlas | None,
    scope: Sequence[str],
    cautions: Sequence[str],
) -> bytes:
    """`tables` are those of `hazard`, with `curves` and the leading storms' `tracks` for the first points."""
    levels = tables["return_levels"]
    period = min(levels["return_period"].unique(), key=lambda years: abs(years - USUAL_PERIOD))
    gusts = levels[levels["variable"] == GUST]
    usual = gusts[gusts["return_period"] == period].dropna(subset="value")
    view = gusts.rename(columns=HEADINGS)
    view = view.drop(columns=["variable", "model", "share_beyond_training"], errors="ignore")
    points = {str(point): _point(tables, point, period) for point in tables["curves"]["point"].unique()}
    note = f"These are {len(points)} of the {len(usual):,} points." * (len(points) < len(usual))
    drawn = _maps(maps, atlas) if maps is not None and atlas else _tracks(tables["tracks"], usual, atlas)
    sections = [
        Section("levels", [Table("return_levels", levels, view)]),
        Section("map", [drawn]),
        Section("points", [Choice("Point", points, note)]),
        Section("catalogue", [Table("climate", tables["climate"])]),
    ]
    alerts = [Alert("Can these levels be trusted?", cautions)]
    part = Part(scope, alerts, [_answer(usual, period)], sections, atlas.layers if atlas else ())
    return render([part], wording="hazard")


def _answer(gusts: pd.DataFrame, period: float) -> Answer:
    top = gusts.nlargest(8, "value")
    first = top.iloc[0]
    facts = [(f"{first.lower:.0f} to {first.upper:.0f}", "m/s is its 90% interval")]
    if pd.notna(first.share_beyond_training):
        facts.append(
            (f"{first.share_beyond_training:.0%}", "of it comes from storms beyond the training range")
        )
    where = f"At {first.point}{', the highest of the points' * (len(gusts) > 1)}."
    bars = dict(zip(top["point"], top["value"], strict=True)) if len(gusts) > 1 else {}
    question = f"Which gust comes once in {period:g} years?"
    return Answer(
        question, f"{first.value:.0f}", "m/s", where, "Gust (m/s)" * bool(bars), bars, "{:.1f}", facts
    )


def _point(tables: Tables, point: str, period: float) -> list[Block]:
    curves, rose, events = (
        tables[name][tables[name]["point"] == point] for name in ("curves", "by_direction", "events")
    )
    traces = []
    for name, rows in curves.groupby("variable", sort=False):
        years = rows["return_period"]
        traces += band(name, years, rows["lower"], rows["upper"])
        traces += [line(name, years, rows["value"]), line(name, years, rows["empirical"], mode="markers")]
    rose = rose[(rose["variable"] == GUST) & (rose["return_period"] == period)]
    petals = {"type": "barpolar", "r": rose["value"].to_numpy(), "theta": rose["direction"].tolist()}
    polar = {"angularaxis": {"direction": "clockwise"}, "radialaxis": {"angle": 67.5, "tickangle": 67.5}}
    petals["marker"] = {"color": style(GUST).colour, "opacity": 0.7}
    layout = {"polar": polar, "margin": dict.fromkeys("lrtb", 30)}
    years_axis = {"type": "log", "tickvals": [1, 2, 5, 10, 25, 50, 100, 250, 1000, 10_000]}
    charts = [
        Chart("Return levels", "Return period (years)", SPEED, traces, xaxis=years_axis),
        Chart(f"{period:g}-year gust by direction", "", "", [petals], "m/s", layout=layout),
    ]
    note = "Lines are fitted, and dots are counted from the storms. The wind blows from the direction shown."
    view = events.drop(columns="point").rename(columns=HEADINGS)
    return [Figure(str(point), charts, note, "map"), Table("events", events, view.dropna(axis=1, how="all"))]


def _maps(maps: xr.Dataset, atlas: Atlas) -> Choice:
    options = {}
    for name in [name for name in maps.data_vars if f"{name}_upper" in maps][::-1]:
        scale = wind_scale(maps[name].to_numpy())
        charts = [
            atlas.map(f"{period:g} years", values, scale)
            for period, values in zip(maps["return_period"].to_numpy(), maps[name].to_numpy(), strict=True)
        ]
        options[style(str(name)).label] = [Figure("Return levels", charts, atlas.key, "map")]
    return Choice("Wind", options)


def _tracks(tracks: pd.DataFrame, gusts: pd.DataFrame, atlas: Atlas | None) -> Figure:
    middle = atlas.eastings(gusts["lon"])[0] if atlas else gusts["lon"].iloc[0]
    lon, lat = middle + wrap(gusts["lon"].to_numpy() - middle), gusts["lat"].to_numpy()
    labels = as_text(f"{row.point}: {row.value:.0f} m/s" for row in gusts.itertuples())
    traces = [
        *([{"layer": "domain"}] if atlas else []),
        *(
            line(name, middle + wrap(rows["lon"].to_numpy() - middle), rows["lat"], hoverinfo="name")
            for name, rows in tracks.groupby("name", sort=False)
        ),
        line("measured", lon, lat, mode="markers", text=labels, hoverinfo="text", legendgroup=None),
    ]
    across = {"range": [lon.min() - 3, lon.max() + 3]}
    up = {"range": [lat.min() - 2, lat.max() + 2], "scaleanchor": "x"}
    chart = Chart("", "Longitude (°E)", "Latitude (°N)", traces, "", across, up)
    return Figure("The points and the leading storms", [chart], "Point at a dot for its gust.", "tall")
