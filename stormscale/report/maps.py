"""A prediction's footprint as a picture."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.geo.sphere import Field
from stormscale.report import colours
from stormscale.report.basemap import Basemap

HALO = [withStroke(linewidth=2.4, foreground="white", alpha=0.7)]
WINDS = {"wind_speed": "grid-scale wind", "anemometer_wind_speed": "mean wind", "anemometer_gust": "gust"}


def draw_prediction(dataset: xr.Dataset, domain: Domain, grid: Grid, track: pd.DataFrame) -> bytes:
    """A PNG of the peak wind and of any odds of passing the thresholds.

    `track` has `member`, `lat` and `lon`.
    """
    about, panels = dataset.attrs, _panels(dataset)
    figure = Figure((6.4 * len(panels), 6), dpi=130, layout="compressed")
    basemap = Basemap.of(domain)
    for index, (values, label, scale, top) in enumerate(panels):
        axes = figure.add_subplot(1, len(panels), index + 1)
        shades = LinearSegmentedColormap.from_list("", scale)
        image = axes.imshow(values, shades, vmin=0, vmax=top, origin="lower", interpolation="bilinear")
        figure.colorbar(image, label=label).outline.set_visible(False)
        axes.set_autoscale_on(False)
        _draw_land(axes, basemap, domain)
        _draw_tracks(axes, grid, track)
    release = f", release {about['release']}" if about["release"] else ", which knows no terrain"
    figure.suptitle(f"{about['storm']}: {about['model']} model{release}", parse_math=False)
    stations = ", and triangles are stations" if len(domain.stations) else ""
    figure.supxlabel(f"Dashed lines are tracks{stations}.", size="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    return picture.getvalue()


def _panels(dataset: xr.Dataset) -> list[tuple[Field, str, Sequence[str], float]]:
    """The values, label, colours and highest value of each map."""
    if variable := dataset.attrs.get("variable"):
        peak, label, odds = dataset["peak"], f"Likely peak {WINDS[variable]}", dataset["probability"]
    else:
        whose = "Members' mean peak" if "member" in dataset.dims else "Peak"
        peak, label = dataset["peak_wind_speed"], f"{whose} {WINDS['wind_speed']}"
        odds = dataset.get("exceedance_probability", xr.DataArray([]))
    each = zip(odds.to_numpy().reshape(-1, *peak.shape), np.ravel(dataset.threshold_ms), strict=False)
    return [
        (peak.to_numpy(), f"{label} at 10 m (m/s)", colours.WIND, max(float(peak.max()), 1)),
        *(
            (100 * one, f"Probability of passing {limit:g} m/s (%)", colours.ERROR, 100)
            for one, limit in each
        ),
    ]


def _draw_land(axes: Axes, basemap: Basemap, domain: Domain) -> None:
    axes.plot(*basemap.terrain, color=colours.INK, linewidth=0.5, alpha=0.35)
    axes.plot(*basemap.coast, color=colours.INK, linewidth=1, path_effects=HALO)
    axes.plot(domain.stations.x, domain.stations.y, "^", color="white", markeredgecolor=colours.INK)
    axes.set_xticks(list(basemap.x_ticks), list(basemap.x_ticks.values()))
    axes.set_yticks(list(basemap.y_ticks), list(basemap.y_ticks.values()))


def _draw_tracks(axes: Axes, grid: Grid, track: pd.DataFrame) -> None:
    members = track.groupby("member")
    width = 1.4 if len(members) == 1 else 0.7
    for _, rows in members:
        axes.plot(
            *grid.locate(rows.lat, rows.lon), "--", color=colours.INK, linewidth=width, path_effects=HALO
        )
