"""The page of `hazard`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from stormscale.errors import listing
from stormscale.report.atlas import INTERVAL, Atlas, eastings, region, wind_scale
from stormscale.report.blocks import Alert, Answer, Block, Choice, Figure, Part, Section, Table, Tables
from stormscale.report.charts import SPEED, Chart, as_text, band, line
from stormscale.report.colours import RED, label
from stormscale.report.columns import SITE, as_wind, site
from stormscale.report.page import render
from stormscale.site.model import GUST, MEAN

USUAL_PERIOD = 50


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
    gusts, means = (levels[levels["variable"] == name].reset_index() for name in (GUST, MEAN))
    usual = gusts[gusts["return_period"] == period].dropna(subset="value")
    winds = as_wind(gusts, GUST, "value lower upper"), as_wind(means, MEAN, "value lower upper")
    view = pd.concat(
        [gusts[["point", "return_period"]], *winds, gusts.filter(["empirical", "lat", "lon", *SITE])], axis=1
    )
    if outside := gusts["point"][~gusts["point"].isin(usual["point"])].unique().tolist():
        cautions = [*cautions, f"No answer outside the model's area: {listing(outside)}."]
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
    text = f"At {first.point}{', the highest of the points' * (len(gusts) > 1)}. "
    text += f"Its 90% interval is {first.lower:.0f} to {first.upper:.0f} m/s."
    if (share := first.share_beyond_training) > 0:
        text += f" {share:.0%} of the storms that bring it are stronger than any that the model learned from."
    bars = dict(zip(top["point"], top["value"], strict=True)) if len(gusts) > 1 else {}
    question, headline = f"Which gust comes once in {period:g} years?", f"{first.value:.0f} m/s"
    return Answer(question, headline, site(first), text, bars=bars, format="{:.0f} m/s", colour=RED)


def _point(tables: Tables, point: str, period: float) -> list[Block]:
    curves, rose, events = (
        tables[name][tables[name]["point"] == point] for name in ("curves", "by_direction", "events")
    )
    traces = []
    for name, rows in curves.groupby("variable", sort=False):
        years = rows["return_period"]
        traces += band(name, years, rows["lower"], rows["upper"])
        counted = line(name, years, rows["empirical"], mode="markers", name=f"{label(name)}, counted")
        traces += [line(name, years, rows["value"]), counted]
    rose = rose[(rose["variable"] == GUST) & (rose["return_period"] == period)]
    petals = {
        "type": "barpolar",
        "r": rose["value"],
        "theta": rose["direction"],
        "customdata": rose[["lower", "upper"]].to_numpy(),
        "hovertemplate": f"%{{theta}}: %{{r:.1f}} m/s{INTERVAL}<extra></extra>",
        "marker": {"color": RED, "opacity": 0.5},
    }
    polar = {"angularaxis": {"direction": "clockwise"}, "radialaxis": {"angle": 67.5, "tickangle": 67.5}}
    layout = {"polar": polar, "margin": dict.fromkeys("lrtb", 30), "dragmode": False}
    axes = {"type": "log", "tickvals": [1, 2, 5, 10, 25, 50, 100, 250, 1000, 10_000]}, {"hoverformat": ".1f"}
    charts = [
        Chart("Return levels", "Return period (years)", SPEED, traces, "", *axes, {"hovermode": "x unified"}),
        Chart(f"{period:g}-year gust by direction", "", "", [petals], "m/s", layout=layout),
    ]
    note = "Lines are fitted, bands are 90% intervals, and dots are counted from the storms. "
    note += "The wind blows from the direction shown."
    view = events.drop(columns="point").dropna(axis=1, how="all")
    return [Figure(str(point), charts, note, "map"), Table("events", events, view)]


def _maps(maps: xr.Dataset, atlas: Atlas) -> Choice:
    options = {}
    note = f"At 10 m above each cell's own ground. Point at a cell for its level and 90% interval.{atlas.key}"
    for name in GUST, MEAN, "wind_speed":
        levels, lower, upper = (maps[name + end].to_numpy() for end in ("", "_lower", "_upper"))
        scale = wind_scale(levels)
        scale = scale._replace(title=label(name), low=min(np.floor(np.nanmin(levels)), scale.high - 1))
        charts = [
            atlas.map(f"{period:g} years", levels[at], scale, bounds=(lower[at], upper[at]))
            for at, period in enumerate(maps["return_period"].to_numpy())
        ]
        options[label(name)] = [Figure("Return levels", charts, note, "map")]
    return Choice("Wind", options)


def _tracks(tracks: pd.DataFrame, gusts: pd.DataFrame, atlas: Atlas | None) -> Figure:
    middle = atlas.eastings(gusts["lon"])[0] if atlas else gusts["lon"].iloc[0]
    lat, lon = gusts["lat"].to_numpy(), eastings(gusts["lon"], middle)
    labels = as_text(f"{row.point}: {row.value:.0f} m/s" for row in gusts.itertuples())
    traces = [
        *([{"layer": "domain"}] if atlas else []),
        *(
            line(name, eastings(rows["lon"], middle), rows["lat"], hoverinfo="name")
            for name, rows in tracks.groupby("name", sort=False)
        ),
        line("measured", lon, lat, mode="markers", text=labels, hoverinfo="text", legendgroup=None),
    ]
    chart = region("", traces, lat, lon, 4)
    return Figure("The points and the leading storms", [chart], "Point at a dot for its gust.", "tall")
