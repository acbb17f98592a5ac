"""The storms and stations of a study, and how well WRF itself matches the stations."""

import pandas as pd

from stormscale.features.cases import STATION_ATTRIBUTES
from stormscale.report.atlas import Atlas, terrain_scale
from stormscale.report.blocks import Block, Figure, Part, Section, Table, Tables, count
from stormscale.report.charts import Chart, as_text, line, scatter, spread

MOST_STATIONS, MOST_TRACKS, MOST_FIXES = 16, 200, 100
SHARES = {name: ("share", name.replace("_", " ").capitalize()) for name in STATION_ATTRIBUTES}


def describe(tables: Tables, runs: pd.DataFrame, atlas: Atlas) -> Part:
    """`tables` are those of the features stage, by name, and `runs` is the archive's overview."""
    storms, coverage = tables["storms"], tables["coverage"]
    splits = ", ".join(f"{number} {split}" for split, number in storms.split.value_counts().items())
    height, width = atlas.grid.shape
    blocks: list[Block] = [
        _overview(storms, tables["tracks"], atlas),
        Table("storms", storms),
        _against_stations(tables["pairs"], tables["verification"]),
        Table("verification", tables["verification"]),
        Table("stations", coverage, coverage.rename(columns=SHARES)),
        Table("runs", runs, runs.dropna(axis=1, how="all")),
    ]
    scope = [
        f"{count(len(storms), 'storm')} ({splits})",
        f"{width} × {height} cells of {atlas.grid.spacing_m / 1000:.3g} km",
        count(len(coverage), "station"),
    ]
    return Part(scope=scope, sections=[Section("study", blocks)], layers=atlas.layers)


def _overview(storms: pd.DataFrame, tracks: pd.DataFrame, atlas: Atlas) -> Figure:
    drawn, paths = storms.tail(MOST_TRACKS), []
    hours = tracks[tracks.in_run].groupby("storm")
    for storm in drawn.itertuples():
        rows = hours.get_group(storm.storm)
        rows = rows.iloc[spread(len(rows), MOST_FIXES)]
        label = {"text": as_text([storm.storm])[0], "hoverinfo": "text"}
        width = 0.8 if storm.split == "training" else 1.8
        paths.append(line(storm.split, atlas.eastings(rows.lon), rows.lat, width=width, **label))
    dots = [
        line(split, rows.max_radius_km, rows.max_wind_ms, mode="markers", text=as_text(rows.storm))
        | {"hoverinfo": "text"}
        for split, rows in storms.groupby("split", sort=False)
    ]
    charts = [
        atlas.region("Tracks during the runs", paths, 4),
        Chart("Size and strength", "Largest gale radius (km)", "Highest wind (m/s)", dots),
        atlas.map("Terrain and stations", atlas.domain.terrain_m, terrain_scale(atlas.domain.terrain_m)),
    ]
    return Figure("The study", charts, "Point at or tap a track, a dot or a station for its name.", "map")


def _against_stations(pairs: pd.DataFrame, verification: pd.DataFrame) -> Figure:
    charts = []
    for score in verification.nlargest(MOST_STATIONS, "n").itertuples() if len(pairs) else []:
        rows = pairs[pairs.station == score.station]
        caption = f"r {score.r:.2f}, slope {score.slope:.2f}"
        charts.append(scatter(score.name, caption, "station", "wrf", rows.observed_ms, rows.wrf_ms))
    note = "Hourly speeds, with the diagonal and the regression line."
    if len(charts) < len(verification):
        note += f" These are the {len(charts)} stations with the most reports."
    return Figure("WRF against the stations", charts, note)
