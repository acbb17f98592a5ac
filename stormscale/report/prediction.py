"""The page of one prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from stormscale.errors import listing
from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.report.atlas import Atlas, Scale, eastings, mark, region, stroke, wind_scale
from stormscale.report.blocks import Alert, Answer, Block, Choice, Figure, Part, Section, Table, count
from stormscale.report.charts import as_text, band, compact, guide, line, over_time, spread
from stormscale.report.colours import ERROR, INK, label
from stormscale.report.columns import SITE, as_wind, site
from stormscale.report.page import render

MOST_CARDS, MOST_POINTS, MOST_TRACKS = 8, 40, 60
WINDS = "anemometer_gust", "anemometer_wind_speed"
TIMES = "earliest_onset", "likely_onset", "likely_end", "latest_end"


def prediction_page(
    dataset: xr.Dataset, summary: pd.DataFrame | None, odds: xr.Dataset, domain: Domain, grid: Grid | None
) -> bytes:
    """A map has no `summary`, and points with no workspace have no `grid`."""
    atlas, about = Atlas(domain, grid) if grid else None, dataset.attrs
    tracks = dataset[["storm_lat", "storm_lon"]].reset_coords(drop=True)
    tracks = tracks if "member" in tracks.dims else tracks.expand_dims("member")
    scope = [
        *([f"issued {pd.Timestamp(about['issued']):%d %b %H:%M}"] if "issued" in about else []),
        f"{_when(dataset.time[0])} to {_when(dataset.time[-1])}, {dataset.time.dt.year[-1].item()}",
        "all times are UTC",
        count(tracks.sizes["member"], "track"),
        f"{label(about['model'])}, release {about['release']}" if about["release"] else "no terrain",
    ]
    if summary is not None:
        answers, sections = _at_points(dataset, summary, odds)
        if len(answers) < (points := int(odds.peak.count())):
            scope.append(f"cards for the {len(answers)} windiest of {points:,} points")
    elif atlas:
        answers, sections = _on_map(odds, atlas)
    sections.append(Section("track", [_tracks(tracks, dataset, domain, atlas)]))
    part = Part(scope, [_alert(dataset, odds)], answers, sections, atlas.layers if atlas else ())
    return render([part], str(about["storm"]), "prediction")


def _when(time: xr.DataArray) -> str:
    return f"{pd.Timestamp(time.to_numpy()[()]):%d %b %H:%M}"


def _wind(odds: xr.Dataset) -> str:
    return label(odds.attrs["variable"]).lower()


def _alert(dataset: xr.Dataset, odds: xr.Dataset) -> Alert:
    unusual = int(dataset.outside_training.sum())
    empty = odds.point[odds.peak.isnull()].to_numpy() if "point" in odds.dims else []
    remarks = [
        *dataset.attrs.get("comment", "").splitlines(),
        "Against real gusts, the probabilities from simulated forecasts were too confident."
        if "member" in dataset.dims
        else "The track is taken as certain. A forecast track is not.",
        unusual and f"For {count(unusual, 'hour')} the storm is unlike those that the model learned from.",
        len(empty) and f"No answer outside the model's area: {listing(map(str, empty))}.",
    ]
    title = "Keep in mind" if dataset.attrs["release"] else "No workspace, so no terrain"
    return Alert(title, [str(remark) for remark in remarks if remark])


def _chance(share: float) -> str:
    return "Under 1%" if share < 0.01 else "Over 99%" if share > 0.99 else f"{share:.0%}"


def _card(place: str, odds: xr.Dataset, point: pd.Series) -> Answer:
    facts = []
    for one in (odds.sel(threshold=threshold) for threshold in odds.threshold):
        chance = _chance(one.probability.item())
        times = [
            f"{name.replace('_', ' ').capitalize()}: {_when(one[name])}"
            for name in TIMES
            if one[name].notnull()
        ]
        meaning = ["If it does:", *times] if times else ["Too unlikely to say when.", ""]
        facts.append((f"{chance} chance to pass {one.threshold.item():g} m/s", "\n".join(meaning)))
    text = (
        f"Its 90% interval is {odds.peak_lower.item():.0f} to {odds.peak_upper.item():.0f} m/s. "
        f"It is likely to come near {_when(odds.peak_time)} UTC."
    )
    remark = f"highest {_wind(odds)} {'at 10 m' if odds.attrs['variable'] == 'wind_speed' else site(point)}"
    return Answer(place, f"{odds.peak.item():.0f} m/s", remark, text, facts=facts)


def _at_points(
    dataset: xr.Dataset, summary: pd.DataFrame, odds: xr.Dataset
) -> tuple[list[Answer], list[Section]]:
    """Of many points the windiest are shown, in the user's order."""
    peaks, names = pd.Series(odds.peak.to_numpy()).dropna(), odds.point.to_numpy().astype(str)
    carded, drawn = (sorted(peaks.nlargest(most).index) for most in (MOST_CARDS, MOST_POINTS))
    options = {names[at]: _hourly(dataset.isel(point=at), odds.isel(point=at)) for at in drawn}
    note = f"The {len(drawn)} windiest of {len(peaks):,} points." if len(drawn) < len(peaks) else ""
    peak = as_wind(summary, odds.attrs["variable"], "peak peak_lower peak_upper")
    chances = summary.probability.map(_chance, na_action="ignore")
    view = pd.concat(
        [summary.point, peak, summary.threshold, chances, summary.filter([*TIMES, *SITE])], axis=1
    )
    points = summary.drop_duplicates("point").set_index("point")
    sections = [
        Section("hours", [Choice("Point", options, note)]),
        Section("points", [Table("summary", summary, view)]),
    ]
    return [_card(names[at], odds.isel(point=at), points.loc[names[at]]) for at in carded], sections


def _hourly(winds: xr.Dataset, odds: xr.Dataset) -> list[Block]:
    times, levels = winds.time.to_numpy(), odds.threshold.to_numpy()
    speeds = [guide(compact(times[[0, -1]]).tolist(), [level] * 2) for level in levels]
    for name in dict.fromkeys([*WINDS, odds.attrs["variable"]]):
        speeds += [
            *band(name, times, winds[f"{name}_lower"], winds[f"{name}_upper"]),
            line(name, times, winds[name]),
        ]
    chances = [
        line(f"Above {level:g} m/s", times, 100 * odds.hourly_probability.sel(threshold=level))
        for level in levels
    ]
    chart = replace(
        over_time("", chances, y="In that hour (%)"), yaxis={"range": [0, 102], "hoverformat": ".0f"}
    )
    title = f"Probability that the {_wind(odds)} is above {' or '.join(map('{:g}'.format, levels))} m/s"
    return [
        Figure(
            "Wind", [over_time("", speeds)], "Bands are 90% intervals. Dashed lines are thresholds.", "wide"
        ),
        Figure(title, [chart]),
    ]


def _on_map(odds: xr.Dataset, atlas: Atlas) -> tuple[list[Answer], list[Section]]:
    peak, domain = odds.peak.to_numpy(), atlas.domain
    y, x = np.unravel_index(np.nanargmax(peak * domain.land if domain.land.any() else peak), peak.shape)
    place = f"The windiest place{' on land' * bool(domain.land.any())}, "
    place += f"at latitude {domain.lat[y, x]:.2f}° and longitude {domain.lon[y, x]:.2f}°"
    marks = [mark("cell", "square", 12, "#ffffff40", "#00b8d9") | {"x": [x], "y": [y]}]
    bounds, percent = (odds.peak_lower, odds.peak_upper), Scale("Probability", "%", ERROR, 0, 100)
    maps = [atlas.map(f"Highest {_wind(odds)}", peak, wind_scale(peak), marks, bounds=bounds)]
    for level, shares in zip(odds.threshold.to_numpy(), odds.probability.to_numpy(), strict=True):
        maps.append(atlas.map(f"Above {level:g} m/s at any time", 100 * shares, percent, marks))
    figure = Figure("Over the whole storm", maps, f"The square is the place on the card.{atlas.key}", "map")
    return [_card(place, odds.isel(y=y, x=x), pd.Series())], [Section("map", [figure])]


def _tracks(tracks: xr.Dataset, dataset: xr.Dataset, domain: Domain, atlas: Atlas | None) -> Figure:
    members, middle = tracks.sizes["member"], domain.lon.flat[domain.lon.size // 2]
    lat, lon = tracks.storm_lat.to_numpy(), eastings(tracks.storm_lon, middle)
    traces = [stroke(lon[at], lat[at], "#0072b250", 1) for at in spread(members, MOST_TRACKS) if members > 1]
    mean = pd.DataFrame(lon).mean(), pd.DataFrame(lat).mean()
    times = tracks.time.dt.strftime("%d %b %H:%M UTC").to_numpy().tolist()
    dots = {"size": [6 * (hour % 6 == 0) for hour in tracks.time.dt.hour.to_numpy().tolist()], "color": INK}
    traces.append(stroke(*mean, INK, 1.5, mode="lines+markers", marker=dots, text=times, hoverinfo="text"))
    if "point" in dataset.dims:
        places = line("anemometer_gust", eastings(dataset.lon, middle), dataset.lat, mode="markers")
        traces.append(places | {"text": as_text(dataset.point.to_numpy()), "hoverinfo": "text"})
    chart = (
        atlas.region("", traces, 4)
        if atlas
        else region("", traces, domain.lat, eastings(domain.lon, middle), 4)
    )
    note = f"Black is the mean of {members:,} tracks, and blue shows {min(members, MOST_TRACKS)}. " * (
        members > 1
    )
    note += f"Black dots are 6 hours apart.{' Orange dots are the points.' * ('point' in dataset.dims)}"
    return Figure("The storm's centre", [chart], note, "tall")
