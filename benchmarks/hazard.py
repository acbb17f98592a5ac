"""`hazard`: its speed, what its choice of hours costs, and its levels beside measured maxima.

    python benchmarks/hazard.py WORKSPACE [--climada PYTHON] [--parts speed,hours,stations]

WORKSPACE is that of taiwan/sites.toml. Nothing is fitted to the measured maxima.
"""

import logging
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from harness import command, options, print_table

import stormscale
from stormscale.api.tracks import read_catalogue
from stormscale.stages.hazard import peaks
from stormscale.tracks.catalogues import Catalogue, Circle
from stormscale.tracks.hourly import hourly_tracks

TAIPEI = Circle(25.04, 121.51, 0)
# The 50-year 10-minute mean over open ground in Taiwan's wind code of 2014, from secondary sources.
CODE_MS = {"Pengjiayu": 57.0, "Hualien": 47.5, "Hsinchu": 32.5}
CODE_MS |= dict.fromkeys(("Taipei", "Anbu", "Zhuzihu", "Keelung", "Tamsui", "Su-ao"), 42.5)
CODE_MS |= dict.fromkeys(("Banqiao", "Yilan", "Xinwu"), 37.5)
# WMO's factors over open land: a 3-second gust over a 10-minute mean, and over CLIMADA's 1-minute mean.
GUST_OF_TEN_MINUTES, GUST_OF_ONE_MINUTE = 1.66, 1.49
CLIMADA = """
import sys, pandas as pd
from climada_storms import Centroids, TCTracks, TropCyclone, to_track
hours, places = pd.read_csv(sys.argv[1], parse_dates=["time"]), pd.read_csv(sys.argv[2])
tracks = TCTracks([to_track(str(name), rows).copy(deep=True) for name, rows in hours.groupby("storm")])
centroids = Centroids(lat=places["lat"].to_numpy(), lon=places["lon"].to_numpy())
fields = TropCyclone.from_tracks(tracks, centroids, ignore_distance_to_coast=True)
pd.DataFrame(fields.intensity.toarray()).to_csv(sys.argv[3], index=False)
"""


def speed(workspace, jma, stations, scratch, storms):
    """A synthetic set of storms that all pass within 300 km of Taipei."""
    history = Catalogue.of(jma)
    near = history.fixes[TAIPEI.distance_km(history.fixes) < 300]["storm"].unique()
    history = Catalogue(history.fixes[history.fixes["storm"].isin(near)], history.events.loc[near], 70, False)
    fixes = history.multiplied(-(-storms // len(near))).fixes
    fixes = fixes[fixes["storm"].isin(fixes["storm"].unique()[:storms])]
    table = fixes.assign(storm_id="s" + fixes.pop("storm").astype(str), agency="JMA").dropna(
        axis=1, how="all"
    )
    table.to_csv(scratch / "set.csv", index=False, float_format="%.2f", date_format="%Y-%m-%dT%H:%MZ")
    stations.head(10).to_csv(scratch / "ten.csv", index=False)
    common = "hazard", workspace, "--tracks", scratch / "set.csv", "--years", 70 * storms // len(near)
    cases = {"ten points": ("--points", scratch / "ten.csv"), "the grid": ()}
    rows = ((name, *command(*common, *more, "-o", scratch / "{attempt}")) for name, more in cases.items())
    print_table([f"{storms:,} storms at", "Seconds", "Largest process (MB)"], rows)


def hours(workspace, jma, years):
    """The map from the chosen hours, against that from every hour within 1,000 km."""

    @patch.object(peaks, "FEW_PAIRS", np.inf)  # Workers would not see the other settings.
    def gusts():
        started = time.process_time()
        found = stormscale.hazard(workspace, jma[jma["year"].between(2021 - years, 2020)], copies=1)
        return found["map"]["anemometer_gust"].to_numpy(), time.process_time() - started

    stormscale.load_surrogate(workspace)
    chosen, short = gusts()
    with patch.multiple(
        peaks, SHARE_OF_PEAK_ON_A_MAP=0, SHARE_OF_THRESHOLD_ON_A_MAP=0, WEAKEST_MS=1, REACH_KM=1000
    ):
        whole, long = gusts()
    change = 100 * abs(chosen / whole - 1)
    header = "Mean change (%)", "99th percentile (%)", "Largest (%)", "Seconds", "With every hour"
    print_table(
        header, [(*map(float, (change.mean(), np.percentile(change, 99), change.max())), short, long)]
    )


def climada_levels(python, jma, stations, scratch):
    """The 10-year gust from CLIMADA's default wind field of the same 70 years, counted from the storms."""
    track = hourly_tracks(Catalogue.of(jma).near(TAIPEI, 400).fixes, TAIPEI.lon)
    track = track[TAIPEI.distance_km(track) < 600]
    track = track[track.groupby("storm")["lat"].transform("size") > 2]
    files = [scratch / name for name in ("hours.csv", "places.csv", "peaks.csv")]
    track.to_csv(files[0]), stations.to_csv(files[1])
    subprocess.run(
        [python, "-c", CLIMADA, *files], cwd=Path(__file__).parent, check=True, stdout=subprocess.DEVNULL
    )
    return GUST_OF_ONE_MINUTE * np.sort(pd.read_csv(files[2]).to_numpy(), axis=0)[-7]


def at_stations(workspace, jma, stations, scratch, data, climada):
    measured = pd.read_csv(data / "taiwan/observations/monthly_maxima_2008_2017.csv")
    highest = measured.groupby("station")["max_gust"].max()
    table = pd.DataFrame({"Measured": stations["station"].map(highest).to_numpy()}, stations["point"])
    if climada:
        table["CLIMADA"] = climada_levels(climada, jma, stations, scratch)
    for name, source in ("stormscale", workspace), ("No workspace", None):
        levels = stormscale.hazard(source, jma, points=stations[["point", "lat", "lon"]])["return_levels"]
        levels = levels[levels["variable"] == "anemometer_gust"].set_index(["return_period", "point"])
        table[name] = levels["value"][10]
        if source:
            fifty = levels["value"][50]
    errors = 100 * abs(table.div(table["Measured"], axis=0) - 1).drop(columns="Measured")
    table["stormscale, 50 years"], table["Code, 50 years"] = fifty, GUST_OF_TEN_MINUTES * pd.Series(CODE_MS)
    print_table(["Gust (m/s)", *table], table.map("{:.1f}".format).itertuples())
    summary = errors.agg(["median", "max"]).T.assign(within=(errors <= 15).sum())
    print_table(["10-year gust", "Median error (%)", "Largest (%)", "Within 15%"], summary.itertuples())


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--climada", help="the Python of an environment that has CLIMADA")
    parser.add_argument("--parts", default="speed,hours,stations")
    parser.add_argument("--storms", type=int, default=10_000, help="in the test of speed")
    parser.add_argument("--years", type=int, default=70, help="in the test of the hours")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    jma = read_catalogue(given.data / "catalogues/jma_1951_2021.txt.gz", scale="JMA")
    stations = pd.read_csv(given.data / "taiwan/stations.csv").rename(columns={"name": "point"})
    stations = stations[stations["point"].isin(CODE_MS.keys() - {"Hualien"})]
    with TemporaryDirectory() as folder:
        if "speed" in given.parts:
            speed(given.workspace, jma, stations[["point", "lat", "lon"]], Path(folder), given.storms)
        if "hours" in given.parts:
            hours(given.workspace, jma, given.years)
        if "stations" in given.parts:
            at_stations(given.workspace, jma, stations, Path(folder), given.data, given.climada)
