"""`version_1` was stored by stormscale 0.1.0, from a cut of the invented example. Never make it anew."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stormscale
from stormscale.workspace.runs import read_runs

STORED = Path(__file__).with_name("version_1")
TAIPEI = pd.DataFrame({"point": ["Taipei"], "lat": [25.037658], "lon": [121.514853]})


@pytest.mark.parametrize("model", ["field", "point-dnn", "parametric"])
def test_a_release_gives_the_wind_that_it_gave_when_it_was_made(example, model):
    then = pd.read_csv(STORED / "predicted.csv").query("model == @model").dropna(axis=1)
    hours = {"storm": "2038-yew", "start": then["time"].iloc[0], "end": then["time"].iloc[-1]}
    inputs = {"points": TAIPEI, "observations": example / "observations.csv"}
    now = stormscale.predict(STORED, example / "tracks.csv", model=model, **hours, **inputs)
    # Processors with and without bfloat16 round differently.
    np.testing.assert_allclose(now[then.columns[2:]], then[then.columns[2:]], atol=0.15)


def test_the_history_and_the_record_of_a_run_open():
    (run,), (release,) = read_runs(str(STORED)), stormscale.releases(STORED).itertuples()
    assert (run.outcome, run.release, release.status) == ("published", release.release, "current")


def test_a_store_holds_the_wind_of_its_wrfout(example, tmp_path):
    stormscale.ingest(example / "wrf/2031-alder", tmp_path / "alder.zarr")
    then, now = (stormscale.extract(folder / "alder.zarr", TAIPEI) for folder in (STORED, tmp_path))
    pd.testing.assert_frame_equal(then, now, rtol=1e-3, atol=0.01)
