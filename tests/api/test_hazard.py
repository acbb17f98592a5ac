from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import genpareto
from typer.testing import CliRunner

import stormscale
from stormscale.api.hazard import hazard_stage
from stormscale.cli.main import application
from stormscale.cluster.cluster import Cluster
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.chain import run_chain
from stormscale.stages.hazard import peaks
from stormscale.workspace.runs import RunRecord

RELEASE = Path(__file__).parents[1] / "workspace/version_1"
GUST = "anemometer_gust"
STRENGTH = genpareto(-0.2, 20, 9)
FIJI = pd.DataFrame({"point": ["=reef"], "lat": -17.0, "lon": 179.9, "terrain": "sea", "owner": "port"})

pytestmark = pytest.mark.usefixtures("no_ray")


def storms(winds, years, lat=-16.6, lon=180.0):
    """Storms that go westward along one line."""
    return pd.DataFrame(
        {
            "storm": f"s{number}",
            "time": f"{1850 + number * years // len(winds)}-02-0{day}T00:00Z",
            "lat": lat,
            "lon": (lon + east + 180) % 360 - 180,
            "max_wind_ms": wind,
            "radius_km": 200,
            "agency": "WMO" if lat < 0 else "JMA",
        }
        for number, wind in enumerate(winds)
        for day, east in ((1, 2), (2, -2))
    )


def quantiles(count):
    return np.random.default_rng(0).permutation(STRENGTH.ppf((np.arange(count) + 0.5) / count))


def test_the_known_tail_of_a_synthetic_catalogue_is_recovered_across_the_date_line():
    found = stormscale.hazard(tracks=storms(quantiles(500), 250), points=FIJI, years=250)
    levels = found["return_levels"].set_index(["variable", "return_period"])
    for period in 10, 100:
        storm = stormscale.predict(None, storms([STRENGTH.isf(1 / 2 / period)], 1), points=FIJI)
        expected = storm["peak_wind_speed"].max()
        assert levels.loc["wind_speed", period][["value", "empirical"]].tolist() == pytest.approx(
            [expected] * 2, rel=0.02
        )
    assert ((levels["lower"] < levels["value"]) & (levels["value"] < levels["upper"])).all()
    leader = found["events"].iloc[0]
    assert leader["storm"].endswith(f"-s{quantiles(500).argmax()}")
    # South of a storm that turns clockwise, the wind is easterly.
    rose = found["by_direction"].query("variable == @GUST and return_period == 50").set_index("direction")
    assert rose["value"].idxmax() in ("NE", "E", "SE")
    assert rose["value"]["W"] == 0


def test_a_release_gives_each_storm_the_peak_of_predict_and_marks_the_strong_ones(caplog):
    tracks = storms([*quantiles(30).clip(max=40), 85, 90], 16, 24.6, 121.6)
    points = pd.DataFrame({"point": ["far", "roof"], "lat": [10, 25.06], "lon": [100, 121.6]})
    found = stormscale.hazard(RELEASE, tracks, points=points, copies=2)
    events = found["events"]
    for event in events.iloc[[0, 5]].itertuples():
        storm = stormscale.predict(RELEASE, tracks, storm=event.storm, points=points[1:])
        assert event.wind_speed == pytest.approx(storm["peak_wind_speed"].max(), abs=0.1)
    assert events["beyond_training"].tolist()[:3] == [True, True, False]
    levels = found["return_levels"].set_index("point")
    assert levels.loc["far", "value"].isna().all()
    assert levels.loc["roof", "share_beyond_training"].tolist() == pytest.approx([0.4] * 12)
    assert "not for design" in caplog.text


def test_the_command_maps_bounds_and_replaces_only_its_own_files(tmp_path):
    tracks = storms(quantiles(40), 20)
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    tracks[:40].to_csv(files[0], index=False), tracks[40:].to_csv(files[1], index=False)
    words = [
        "hazard",
        "--tracks",
        *files,
        "--bounds",
        "179.5,-17.5,180.5,-16.5",
        "-o",
        out := tmp_path / "out",
    ]
    done = CliRunner().invoke(application(), [*map(str, words), "--copies", "1"], catch_exceptions=False)
    assert "50 years" in done.stdout
    maps = xr.load_dataset(out / "return_levels.nc")
    assert maps.attrs["years"] == 20
    assert "terrain" in maps.attrs["comment"]
    middle = maps[GUST].isel(y=maps.sizes["y"] // 2, x=maps.sizes["x"] // 2)
    table = pd.read_csv(out / "return_levels.csv")
    assert list(table)[:6] == ["point", "variable", "return_period", "value", "lower", "upper"]
    assert middle.to_numpy() == pytest.approx(table["value"][table["variable"] == GUST], rel=0.02)
    assert (out / "return_levels.tif").read_bytes().startswith(b"II*")

    (out / "events.csv").write_text("mine")
    with pytest.raises(stormscale.InputError, match=r"events\.csv would be written over"):
        stormscale.hazard(None, files, out, points=FIJI)
    (out / "events.csv").rename(out / "mine.csv")
    stormscale.hazard(None, files, out, points=FIJI, copies=1)
    assert not (out / "return_levels.nc").exists()
    assert (out / "mine.csv").read_text() == "mine"
    assert pd.read_csv(out / "return_levels.csv").loc[0, ["point", "owner"]].tolist() == ["'=reef", "port"]


def test_a_stopped_pipeline_resumes_with_the_batches_that_it_lacks(tmp_path, monkeypatch):
    storms(quantiles(30), 15).to_csv(tmp_path / "tracks.csv", index=False)
    FIJI.to_csv(tmp_path / "points.csv", index=False)
    (tmp_path / "p.toml").write_text('[hazard]\ntracks = "tracks.csv"\npoints = "points.csv"\n')
    pipeline, calls, whole = load_pipeline(tmp_path / "p.toml"), [], peaks.batch_peaks

    def second_fails(*arguments):
        calls.append(len(arguments[1]))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return whole(*arguments)

    def run():
        run_chain(
            pipeline,
            Cluster(),
            RunRecord(pipeline="", workspace=pipeline.workspace, until="hazard"),
            hazard_stage,
        )

    monkeypatch.setattr(peaks, "batch_peaks", second_fails)
    with pytest.raises(KeyboardInterrupt):
        run()
    run()
    assert calls == [500, 100, 100]
    assert len(pd.read_csv(tmp_path / "workspace/hazard/return_levels.csv")) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"return_periods": "10,0"}, "return_periods"),
        ({"return_periods": "0"}, r"^.*return_periods = '0': .* equal to 1\.$"),
        ({"yeras": 3}, "years"),
        ({"bounds": "1,2,3,4"}, "not both"),
        ({"points": FIJI.assign(lat=40)}, "Only 0 storms"),
        ({"points": None}, "bounds"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    with pytest.raises(stormscale.InputError, match=message):
        stormscale.hazard(tracks=storms(quantiles(9), 9), **{"points": FIJI} | options)
