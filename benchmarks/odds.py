"""The figures of docs/results.md, against real gusts, from a workspace of taiwan/sites.toml."""

import logging
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness import options, print_row, print_table
from matplotlib.dates import DateFormatter, DayLocator
from matplotlib.figure import Figure

import stormscale
from stormscale.readers.stations.lists import read_stations
from stormscale.readers.stations.observations import read_observations
from stormscale.settings.pipeline import load_pipeline
from stormscale.settings.prediction import ForecastErrors
from stormscale.tracks.hourly import hourly_tracks
from stormscale.tracks.sampling import sample_tracks

EARLIER = ["2014-matmo", "2014-fung-wong", "2015-soudelor", "2015-dujuan"]
EARLIER += ["2019-danas", "2019-bailu", "2020-hagupit", "2020-atsani"]
TEST = ["2016-megi", "2017-nesat", "2021-chanthu", "2021-kompasu"]
THRESHOLDS, LEADS, FORECASTS = [15, 20, 25, 30, 35], [24, 48, 72], 4
GUST, HOUR = "anemometer_gust", pd.Timedelta(hours=1)
CLIMADA = """
import sys, pandas as pd
from climada.hazard import Centroids, TCTracks, TropCyclone
from climada_storms import to_track
hours, places = pd.read_csv(sys.argv[1], parse_dates=["time"]), pd.read_csv(sys.argv[2])
tracks = TCTracks([to_track(name, rows) for name, rows in hours.groupby("storm")])
centroids = Centroids(lat=places["lat"].to_numpy(), lon=places["lon"].to_numpy())
fields = TropCyclone.from_tracks(tracks, centroids, ignore_distance_to_coast=True, intensity_thres=0)
pd.DataFrame(fields.intensity.toarray(), fields.event_name, places["point"]).to_csv(sys.argv[3])
"""


def real_storms(data, surrogate):
    """All stations as points; each storm's fixes, and its gusts on (time, point) while it is near."""
    study = load_pipeline(data / "taiwan/sites.toml")
    stations, fixes = read_stations(study.stations.file), stormscale.read_tracks(study.storms.tracks)
    reports = pd.concat(read_observations(one.files, one, stations).frame for one in study.observations)
    gusts = reports.pivot_table("wind_speed_of_gust", "time", "station", "max").where(lambda gust: gust > 0)
    storms = {}
    for name in EARLIER + TEST:
        hours = hourly_tracks(track := fixes[fixes["storm"] == name], 121)
        found = gusts[gusts.index.isin(hours["time"][surrogate.at().near(hours)])].dropna(how="all")
        storms[name] = track, found.loc[:, found.notna().mean() > 0.8]
    return stations[["station", "lat", "lon"]].rename(columns={"station": "point"}), storms


def assess(model, track, gusts, points, **more):
    points = points[points["point"].isin(gusts.columns)]
    return model.assess(track, points=points, start=gusts.index[0], end=gusts.index[-1], **more)


def from_best_tracks(model, storms, points):
    """Hourly gusts and peaks beside the measured ones."""
    hours, peaks = [], []
    for name, (track, gusts) in storms.items():
        found = assess(model, track, gusts, points)
        table = found.dataset[[GUST, f"{GUST}_lower", f"{GUST}_upper"]].to_dataframe(["time", "point"])
        table = table.rename(columns=lambda column: column.replace(GUST, "gust"))
        hours.append(table.assign(storm=name, measured=gusts.stack()).dropna())
        peaks.append(found.summary.assign(storm=name, measured=found.summary["point"].map(gusts.max())))
    return pd.concat(hours), pd.concat(peaks).rename(columns=lambda column: column.replace("peak", "gust"))


def scores(rows):
    error = rows["gust"] - rows["measured"]
    inside = (
        rows["measured"].between(rows["gust_lower"], rows["gust_upper"]) if "gust_lower" in rows else None
    )
    return (
        f"{np.sqrt((error**2).mean()):.1f}",
        f"{error.mean():+.1f}",
        "" if inside is None else f"{inside.mean():.0%}",
    )


def climada_peaks(python, storms, points):
    hours = pd.concat(
        hourly_tracks(track).set_index("time").loc[gusts.index[0] : gusts.index[-1]]
        for track, gusts in storms.values()
    )
    with tempfile.TemporaryDirectory() as folder:
        hours.to_csv(tracks := f"{folder}/tracks.csv")
        points.to_csv(places := f"{folder}/places.csv")
        command = [python, "-c", CLIMADA, tracks, places, out := f"{folder}/peaks.csv"]
        subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(out, index_col=0).stack().rename_axis(["storm", "point"]).rename("wind")


def what_an_archive_adds(surrogate, storms, points, python):
    inside = points[surrogate.grid.contains(points["lat"], points["lon"])]
    inside = inside[inside["point"].isin(surrogate.domain.stations["station"])]
    vortex, theirs = stormscale.load_surrogate(), python and climada_peaks(python, storms, points)
    uncalibrated = replace(surrogate, sites=replace(surrogate.sites, stations=()))
    rows = [("Vortex", vortex, points), ("Vortex", vortex, inside)]
    rows += [("WRF", uncalibrated, inside), ("WRF and the station's reports", surrogate, inside)]
    for title, names in ("Training and validation storms", EARLIER), ("Test storms", TEST):
        print(f"\n{title}")
        measures = [f"{what}: {score}" for what in ("Peaks", "Hours") for score in ("RMSE", "bias", "inside")]
        print_table(["Model", "Stations", "Peaks", *measures])
        for label, model, places in rows:
            hours, peaks = from_best_tracks(model, {name: storms[name] for name in names}, places)
            counts = peaks["point"].nunique(), len(peaks)
            print_row(label, *counts, *scores(peaks), *scores(hours))
            if python and model is vortex:
                both = peaks[["storm", "point", "measured"]].join(theirs, ["storm", "point"])
                for factor in 1.23, 1.38, 1.52, 1.66:
                    print_row(
                        f"CLIMADA × {factor}", *counts, *scores(both.assign(gust=both["wind"] * factor))
                    )


def reliability(surrogate, storms, points, axes):
    """Forecasts are simulated: the best track with errors drawn as `predict` assumes them."""
    points, rows = points[points["point"].isin(surrogate.domain.stations["station"])], []
    for number, name in enumerate(TEST):
        track, gusts = storms[name]
        worst, hours = gusts.filter(points["point"]).mean(axis=1).idxmax(), hourly_tracks(track, 121)
        for lead in LEADS:
            issued = worst - lead * HOUR
            later = gusts[gusts.index >= issued]
            forecasts = sample_tracks(hours, issued, ForecastErrors(), FORECASTS, 1000 * number + lead)
            for _, forecast in forecasts.groupby("member"):
                fixes = forecast[["storm", "time", "lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km"]]
                asked = {"issued": issued, "threshold": THRESHOLDS, "members": 50, "agency": "JMA"}
                found = assess(surrogate, fixes, later, points, **asked).summary
                rows.append(found.assign(passed=found["point"].map(later.max()) > found["threshold"]))
    table = pd.concat(rows)
    bins = table.groupby(pd.cut(table["probability"], [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], include_lowest=True))
    curve = bins.agg(forecast=("probability", "mean"), passed=("passed", "mean"), count=("passed", "size"))
    print_table(["Mean probability", "Share that passed", "Forecasts"])
    for row in curve.itertuples():
        print_row(f"{row.forecast:.0%}", f"{row.passed:.0%}", row[3])
    usual = table.groupby("threshold")["passed"].transform("mean")
    ours, base = (((odds - table["passed"]) ** 2).mean() for odds in (table["probability"], usual))
    print(f"Brier score {ours:.3f}, and {base:.3f} for each threshold's share in these storms")
    print(table.groupby("storm")[["probability", "passed"]].mean().round(2))
    axes.plot([0, 100], [0, 100], ":", color="grey")
    axes.plot(100 * curve["forecast"], 100 * curve["passed"], "o-")
    axes.set(xlabel="Probability given (%)", ylabel="Real gusts that passed the threshold (%)")
    axes.set_title("Four test storms, simulated forecasts", size="medium")


def chanthu(surrogate, storms, points, data, panels):
    track, gusts = storms["2021-chanthu"]
    points = points[points["point"].isin(surrogate.domain.stations["station"])]
    forecast = data / "forecasts/ecmwf_chanthu_2021091000.bufr"
    print_table(["ECMWF's tracks", "Peaks: RMSE", "bias", "inside", "Median error of the peak's time (h)"])
    for label, analysis in ("As they are", None), ("Anchored", track):
        found = assess(surrogate, forecast, gusts, points, analysis=analysis)
        peaks = found.summary.set_index("point").assign(measured=gusts.max())
        late = (peaks["peak_time"].dt.tz_convert(None) - peaks.index.map(gusts.idxmax())) / HOUR
        print_row(
            label,
            *scores(peaks.rename(columns=lambda name: name.replace("peak", "gust"))),
            late.abs().median(),
        )
    for axes, (point, name) in zip(panels, {"466920": "Taipei", "466950": "Pengjiayu"}.items(), strict=True):
        one = found.dataset.sel(point=point)
        axes.fill_between(
            one["time"], one[f"{GUST}_lower"], one[f"{GUST}_upper"], alpha=0.2, label="90% interval"
        )
        axes.plot(one["time"], one[GUST], label="Forecast")
        axes.plot(gusts[point], ".", color="black", markersize=4, label="Measured")
        axes.set_title(f"Chanthu at {name}, from ECMWF's of 10 Sep", size="medium")
        axes.set(ylabel="Gust (m/s)", ylim=(0, None))
        axes.xaxis.set(major_locator=DayLocator(), major_formatter=DateFormatter("%d %b"))
    panels[0].legend(frameon=False)


def speed(surrogate, storms, points):
    points = points[points["point"].isin(surrogate.domain.stations["station"])][:10]
    started = time.process_time()
    found = surrogate.assess(storms["2016-megi"][0], points=points, issued="2016-09-25T06:00", members=1000)
    seconds = time.process_time() - started
    print(f"1,000 members, 10 points, {found.dataset.sizes['time']} hours: {seconds:.1f} s")


def main():
    parser = options(__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--climada", metavar="PYTHON", help="the Python of an environment that has CLIMADA")
    parser.add_argument("--picture", default="odds.png")
    chosen = parser.parse_args()
    logging.disable(logging.WARNING)
    surrogate = stormscale.load_surrogate(chosen.workspace)
    points, storms = real_storms(chosen.data, surrogate)
    what_an_archive_adds(surrogate, storms, points, chosen.climada)
    figure = Figure((13, 3.8), dpi=100, layout="constrained")
    first, *others = figure.subplots(1, 3)
    reliability(surrogate, storms, points, first)
    chanthu(surrogate, storms, points, chosen.data, others)
    figure.savefig(chosen.picture)
    speed(surrogate, storms, points)


if __name__ == "__main__":
    main()
