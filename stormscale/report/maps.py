"""A prediction's footprint as a picture."""

import io

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from stormscale.features.cases import Domain
from stormscale.geo.grid import Grid
from stormscale.report import colours
from stormscale.report.basemap import Basemap

HALO = [withStroke(linewidth=2.4, foreground="white", alpha=0.7)]


def draw_prediction(dataset: xr.Dataset, domain: Domain, grid: Grid, track: pd.DataFrame) -> bytes:
    """A PNG of the peak wind and, for an ensemble, the odds of passing the threshold.

    `track` has `member`, `lat` and `lon`.
    """
    about = dataset.attrs
    peak = dataset["peak_wind_speed"].to_numpy()
    whose = "Members' mean peak" if "member" in dataset.dims else "Peak"
    panels = [(peak, f"{whose} grid-scale wind at 10 m (m/s)", colours.WIND, max(float(np.nanmax(peak)), 1))]
    if "exceedance_probability" in dataset:
        odds = 100 * dataset["exceedance_probability"].to_numpy()
        panels.append((odds, f"Probability of passing {about['threshold_ms']:g} m/s (%)", colours.ERROR, 100))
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
    title = f"{about['storm']}: {about['model']} model, release {about['release']}"
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("Dashed lines are tracks, and triangles are stations.", size="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", bbox_inches="tight")
    return picture.getvalue()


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
