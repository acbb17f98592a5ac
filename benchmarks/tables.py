"""The table readers against pandas, on large files that are made from the test data.

pandas is told each file's layout, and does only the steps that it needs to reach the same numbers.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import options, print_row, print_table, timed

from stormscale.readers.anemometers.records import read_record
from stormscale.readers.stations.lists import read_stations
from stormscale.readers.stations.observations import read_observations
from stormscale.readers.tables.quantities import KNOT_MS
from stormscale.readers.tracks.fixes import read_tracks

MINUTES = 525_600
YEARS_OF_REPORTS = 3
GERMAN = {"sep": ";", "decimal": ","}

# Each reader returns a column of winds, so that the two can be compared.
Reader = Callable[[], pd.Series]


def record(data: Path, path: Path, date_format: str, **dialect: str) -> tuple[Reader, Reader]:
    storm = pd.read_csv(data / "anemometers/wipha_waglan.csv")
    year = storm.iloc[np.arange(MINUTES) % len(storm)]
    year = year.assign(time=pd.date_range("2023", periods=MINUTES, freq="min").strftime(date_format))
    year.to_csv(path, index=False, **dialect)

    def with_pandas() -> pd.Series:
        frame = pd.read_csv(path, **dialect)
        form = "ISO8601" if date_format.startswith("%Y-") else date_format
        frame = frame.set_index(pd.to_datetime(frame.pop("time"), format=form)).sort_index()
        return frame[~frame.index.duplicated()].asfreq("min")["mean"]

    return lambda: read_record(str(path)).frame["mean"], with_pandas


def reports(data: Path, path: Path) -> tuple[Reader, Reader]:
    stations = read_stations(data / "taiwan/stations.csv")
    hours = pd.date_range("2015", periods=YEARS_OF_REPORTS * 8760, freq="h").strftime("%Y-%m-%dT%H:%MZ")
    sample = pd.read_csv(data / "taiwan/observations/simulated.csv")
    rows = sample.iloc[np.arange(len(hours) * len(stations)) % len(sample)]
    rows = rows.assign(time=hours.repeat(len(stations)), station=np.tile(stations["station"], len(hours)))
    rows.to_csv(path, index=False)

    def with_pandas() -> pd.Series:
        frame = pd.read_csv(path, dtype={"station": str}, na_values=["-999", "X"])
        frame["time"] = pd.to_datetime(frame["time"], format="ISO8601")
        return frame.drop_duplicates(["time", "station"]).sort_values(["time", "station"])["wind_speed"]

    return lambda: read_observations(path, None, stations).frame["wind_speed"], with_pandas


def best_track(data: Path, _: Path) -> tuple[Reader, Reader]:
    path = data / "taiwan/jma_best_track.txt"

    def with_pandas() -> pd.Series:
        places = {"time": (0, 8), "lat": (15, 18), "lon": (19, 23), "pressure": (24, 28), "wind": (33, 36)}
        places |= {"longest": (53, 57), "shortest": (58, 62), "name": (30, 50)}
        lines = pd.read_fwf(path, colspecs=list(places.values()), names=list(places), dtype=str)
        heads = lines["time"].str.startswith("66666")
        storms = (lines["time"].str[6:8] + lines["name"].fillna("")).where(heads).ffill()
        fixes = lines[~heads].drop(columns=["time", "name"]).astype(float).assign(storm=storms)
        fixes["time"] = pd.to_datetime(lines["time"][~heads], format="%y%m%d%H")
        return fixes.sort_values(["storm", "time"])["wind"] * KNOT_MS

    return lambda: read_tracks(path)["max_wind_ms"], with_pandas


CASES = {
    "A year of minutes, ISO times": partial(record, date_format="%Y-%m-%dT%H:%M:%SZ"),
    "The same, day first, with decimal commas": partial(record, date_format="%d.%m.%Y %H:%M", **GERMAN),
    f"{YEARS_OF_REPORTS} years of hourly reports at 31 stations": reports,
    "JMA's best tracks, 2000 to 2018": best_track,
}


def fastest(read: Reader) -> tuple[float, float]:
    """The least of three times in seconds, and the sum of the winds."""
    seconds, winds = zip(*(timed(read) for _ in range(3)), strict=True)
    return min(seconds), float(winds[0].sum())


def main() -> None:
    data = options(__doc__).parse_args().data
    print_table(["File", "stormscale, s", "pandas, s", "Ratio"])
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare in CASES.items():
            (ours, total), (theirs, expected) = map(fastest, prepare(data, Path(folder, "table.csv")))
            np.testing.assert_allclose(total, expected)
            print_row(name, ours, theirs, f"{theirs / ours:.1f}×")


if __name__ == "__main__":
    main()
