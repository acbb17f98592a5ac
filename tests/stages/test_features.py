import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stormscale
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.tracks.hourly import hourly_tracks
from stormscale.workspace.cases import load_case, load_domain
from tests.studies import STORMS, Study


@pytest.fixture
def run(job_for):
    def run(pipeline):
        job = job_for(pipeline)
        storms = study.run(job)
        archive = ingest.run(job, storms)
        made = features.run(job, storms, archive)
        return made, archive, [key.name for key in job.made if key.stage == "features" and key.name[0] == "2"]

    return run


@pytest.fixture
def small(tmp_path):
    return Study(tmp_path / "study", STORMS[1:3])


def edit(path, change):
    change(pd.read_csv(path, dtype={"station": str})).to_csv(path, index=False)


def test_a_case_holds_wrfs_wind_and_the_reports_of_the_same_hours(run, small):
    made, archive, _ = run(load_pipeline(small.pipeline))
    case, stations = load_case(made.storms[STORMS[1]]), load_domain(made.domain).stations
    store = xr.open_zarr(archive.stores[STORMS[1]] / "wind.zarr").sel(time=case.drivers.times)
    np.testing.assert_array_equal(
        case.wind[:], np.stack([store["eastward_wind"], store["northward_wind"]], axis=1)
    )
    reports = pd.read_csv(small.folder / "observations.csv", dtype={"station": str})
    speeds = reports.pivot(index="time", columns="station", values="wind_speed")
    expected = speeds.loc[case.drivers.times.strftime("%Y-%m-%dT%H:%MZ"), stations["station"]]
    np.testing.assert_allclose(case.drivers.observed[..., 5], expected, rtol=1e-6)


def test_only_the_storm_whose_run_fixes_or_reports_changed_is_made_again(run, small):
    pipeline = load_pipeline(small.pipeline)
    assert run(pipeline)[2] == STORMS[1:3]
    assert run(pipeline)[2] == []
    small.add(STORMS[0])
    assert run(pipeline)[2] == [STORMS[0]]
    edit(small.folder / "tracks.csv", lambda t: t.assign(radius_km=t["radius_km"] + (t["name"] == "Birch")))
    assert run(pipeline)[2] == ["2031-birch"]
    edit(small.folder / "observations.csv", lambda t: t[~t["time"].str.startswith("2031-09-15T12")][::-1])
    assert run(pipeline)[2] == ["2031-cedar"]


def test_a_cases_wind_is_indexed_as_an_array_is(run, small):
    wind = load_case(run(load_pipeline(small.pipeline))[0].storms[STORMS[1]]).wind
    whole = wind.chunked().to_dataarray().to_numpy().swapaxes(0, 1)
    assert whole.shape == wind.shape
    for key in np.s_[3], np.s_[1::4], np.s_[:, :, 2:5], np.s_[2, 1], np.s_[:, 0, 3, 4:]:
        np.testing.assert_array_equal(wind[key], whole[key])


def test_a_storm_whose_track_stops_short_is_set_aside_and_the_rest_go_on(run, small):
    edit(small.folder / "tracks.csv", lambda t: t[(t["name"] != "Cedar") | (t["time"] < "2031-09-15T22")])
    made, *_ = run(load_pipeline(small.pipeline))
    assert list(made.storms) == ["2031-birch"]
    assert "does not cover" in made.set_aside["2031-cedar"]


def test_a_study_needs_no_stations(run, small):
    made, *_ = run(load_pipeline(small.pipeline).model_copy(update={"stations": None, "observations": ()}))
    assert load_case(made.storms[STORMS[1]]).drivers.observed.shape == (31, 0, 8)
    assert made.tables.read_table("verification.parquet").empty


def test_the_papers_study_has_its_splits_and_the_published_agreement_with_stations(run, data, tmp_path):
    pipeline = load_pipeline(data / "taiwan/measured.toml").model_copy(update={"workspace": str(tmp_path)})
    made, *_ = run(pipeline)
    assert pd.Series(made.splits).value_counts().to_dict() == {"training": 35, "validation": 10, "test": 2}
    scores = made.tables.read_table("verification.parquet").set_index("name")[["n", "r", "rmse"]]
    assert len(scores) == 11
    np.testing.assert_allclose(
        scores.loc[["Taipei", "Keelung"]], [[279, 0.78, 2.19], [279, 0.78, 3.57]], atol=0.015
    )
    assert any(
        "Outside the domain" in notice and "Hualien" in notice for notice in made.tables.summary["notices"]
    )


@pytest.mark.parametrize(("shift", "follows"), [(0, False), (1.0, True)])
def test_runs_that_leave_their_tracks_are_learned_with_their_own_storms(
    data, tmp_path, job_for, shift, follows
):
    """The idealised runs follow JMA's tracks, so moving the tracks makes them stray by a known distance."""
    storms = ["2005-haitang", "2005-talim", "2008-jangmi"]
    tracks = stormscale.read_tracks(data / "taiwan/jma_best_track.txt").query("storm in @storms")
    moved = tracks.assign(lat=tracks["lat"] - shift)[
        ["storm", "time", "lat", "lon", "pressure_hpa", "max_wind_ms", "radius_km"]
    ]
    moved.to_csv(tmp_path / "tracks.csv", index=False)
    folders = [str(data / "taiwan/wrf" / storm) for storm in storms]
    (tmp_path / "study.toml").write_text(
        f'[storms]\ntracks = "tracks.csv"\n[wrf]\nfiles = {folders}\nspin_up_hours = 3'
    )
    job = job_for(load_pipeline(tmp_path / "study.toml"))
    listed = study.run(job)
    case = load_case(features.run(job, listed, ingest.run(job, listed)).storms["2005-haitang"])
    assert (case.best_track is not None) == follows
    true = hourly_tracks(tracks.query("storm == '2005-haitang'")).set_index("time")["lat"][case.drivers.times]
    assert abs(case.drivers.hours["lat"] - true).min() < 0.2
    assert (case.on_best_track().drivers.hours["lat"] - true).mean() == pytest.approx(-shift)
