"""The figures of docs/results.md, from a workspace whose stations reported gusts in the test years.

stormscale run sites.toml --workspace WORKSPACE
python benchmarks/site.py WORKSPACE
"""

import json
import logging
import sys
from pathlib import Path

import pandas as pd

import stormscale
from stormscale.site.model import GUST
from stormscale.workspace.results import Key, Result, Results

LEADS = 1, 3, 6, 12, 24
HOURS_BETWEEN_ORIGINS = 3
HOUR = pd.Timedelta(hours=1)


def last_result(workspace: Path, stage: str, name: str) -> Result:
    keys = (Key(**key) for key in json.loads(max(workspace.glob("runs/*.json")).read_text())["results"])
    found = Results(f"{workspace}/results").find(next(k for k in keys if (k.stage, k.name) == (stage, name)))
    assert found
    return found


def hours_ahead(workspace: Path, pairs: pd.DataFrame) -> pd.DataFrame:
    """The MAE of `predict`, given the best track and the real gusts up to each origin."""
    surrogate, rows = stormscale.load_surrogate(workspace), []
    tracks = last_result(workspace, "study", "tracks").read_table("tracks.parquet")
    points = surrogate.domain.stations[["station", "lat", "lon"]].rename(columns={"station": "point"})
    for storm, reports in pairs.groupby("storm"):
        track = tracks.loc[tracks["storm"] == storm].dropna(axis=1, how="all")
        track = track.assign(time=track["time"].dt.tz_localize("UTC"))
        measured = reports.pivot_table("observed", "time", "station").tz_convert(None)
        given = reports[["time", "station"]].assign(wind_speed_of_gust=reports["observed"])
        span = {"points": points, "start": measured.index[0], "end": measured.index[-1]}
        alone = surrogate.predict(track, **span)[GUST].to_pandas()
        for origin in measured.index[1:-1:HOURS_BETWEEN_ORIGINS]:
            known = given[given["time"] <= origin.tz_localize("UTC")]
            told = surrogate.predict(track, observations=known, **span)[GUST].to_pandas()
            for lead in LEADS:
                if (time := origin + lead * HOUR) in measured.index:
                    forecasts = {
                        "with_reports": told.loc[time],
                        "persistence": measured.loc[origin],
                        "track_alone": alone.loc[time],
                    }
                    rows.append(pd.DataFrame(forecasts).sub(measured.loc[time], axis=0).assign(lead=lead))
    mae = pd.concat(rows).dropna().abs().groupby("lead").mean()
    return mae.assign(gain_percent=100 * (1 - mae["with_reports"] / mae.iloc[:, 1:].min(axis=1)))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    workspace = Path(sys.argv[1]).resolve()
    sites = last_result(workspace, "train", "sites")
    print(sites.read_table("scores.parquet").query("split == 'test'").round(2).to_string(index=False))
    gusts = sites.read_table("pairs.parquet").query(f"split == 'test' and variable == '{GUST}'")
    print(hours_ahead(workspace, gusts).round(2))
