"""Nights of the operator's job. Tasks run in this process; tests/api/test_faults.py has the real cluster."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import stormscale
from stormscale.cli.main import application
from stormscale.workspace.releases import Releases
from tests.studies import BENCHMARK, STORMS, Study

pytestmark = pytest.mark.usefixtures("no_ray")
GATE = "gate_storms = 1"


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, no_ray):
    study = Study(tmp_path_factory.mktemp("first"), STORMS[:5], more=BENCHMARK)
    return study, stormscale.run(study.pipeline)


@pytest.fixture
def study(first_night, tmp_path):
    """After a first night that published, and in another folder."""
    study = first_night[0].copy(tmp_path / "study")
    study.set(more="")
    return study


def made(record, stage):
    return [name for name in record.stages[stage]["made"] if name.startswith(f"{stage}/2")]


def weights(workspace, release=None):
    return Releases(str(workspace)).open(release).part("field").read_arrays("weights.safetensors")


def test_a_small_study_with_no_gate_set_publishes_and_leaves_its_record(first_night):
    study, record = first_night
    (saved,) = [json.loads(path.read_text()) for path in (study.workspace / "runs").iterdir()][:1]
    assert (saved["outcome"], saved["release"]) == ("published", Releases(str(study.workspace)).open().id)
    assert list(saved["stages"]) == ["ingest", "features", "train", "benchmark", "publish", "report"]
    assert saved["versions"]["numpy"] == np.__version__
    assert record.report == str(study.workspace / "report.html")


def test_a_night_with_nothing_new_makes_nothing_opens_no_input_and_imports_no_engine(first_night):
    study, _ = first_night
    watched = f"""
import atexit, sys
from stormscale.cli.main import main
sys.addaudithook(lambda event, args: event == "open" and print("opened", args[0], file=sys.stderr))
heavy = {{"ray", "torch", "numba"}}
atexit.register(lambda: print("imported", *heavy & set(sys.modules), ".", file=sys.stderr))
sys.argv = ["stormscale", "run", {str(study.pipeline)!r}, "--json"]
main()
"""
    night = subprocess.run([sys.executable, "-c", watched], capture_output=True, text=True, check=True)
    record = json.loads(night.stdout)
    assert (record["outcome"], [name for stage in record["stages"].values() for name in stage["made"]]) == (
        "unchanged",
        [],
    )
    assert "imported ." in night.stderr
    opened = [line for line in night.stderr.splitlines() if line.startswith(f"opened {study.folder}")]
    assert [line for line in opened if line.endswith(".csv") or "wrfout" in line or ".zarr" in line] == []


def test_a_new_storm_costs_its_own_ingest_and_features_and_a_rollback_holds(study):
    old = Releases(str(study.workspace)).open().id
    study.add(STORMS[5])
    record = stormscale.run(study.pipeline, until="publish")
    assert (made(record, "ingest"), made(record, "features")) == (
        [f"ingest/{STORMS[5]}"],
        [f"features/{STORMS[5]}"],
    )
    assert record.outcome == "published"
    assert stormscale.rollback(study.workspace)["release"] == old
    next_night = stormscale.run(study.pipeline, until="publish")
    assert (next_night.outcome, next_night.release) == ("unchanged", old)


def test_a_changed_stage_version_is_noticed(study, monkeypatch):
    monkeypatch.setattr("stormscale.stages.features.stage.VERSION", -1)
    record = stormscale.run(study.pipeline, until="features")
    assert (len(made(record, "ingest")), len(made(record, "features"))) == (0, 5)


def test_a_poor_candidate_is_kept_with_the_reason_and_exits_with_3_once(study):
    old = Releases(str(study.workspace)).open().id
    study.add(STORMS[5])
    study.set(storms=GATE, steps=1)
    arguments = ["run", str(study.pipeline), "--until", "publish", "--json"]
    night = CliRunner().invoke(application(), arguments)
    record = json.loads(night.stdout)
    assert (night.exit_code, record["outcome"], record["release"]) == (3, "rejected", old)
    kept = stormscale.releases(study.workspace).set_index("release").loc[record["candidate"]]
    assert kept["status"] == "rejected"
    assert STORMS[5] in kept["reason"]
    assert f"of release {old}" in kept["reason"]
    assert Releases(str(study.workspace)).open(record["candidate"]).manifest["storms"]["gate"] == [STORMS[5]]
    assert CliRunner().invoke(application(), arguments).exit_code == 0


def test_a_candidate_on_another_grid_waits_until_it_is_asked_for(study):
    old = Releases(str(study.workspace)).open().id
    for path in study.folder.glob("wrf/*/*"):
        (cut := study.folder / "cut" / path.parent.name).mkdir(parents=True, exist_ok=True)
        with xr.open_dataset(path, decode_cf=False) as run:
            run.isel(west_east=slice(2, None)).to_netcdf(cut / path.name, format="NETCDF3_64BIT")
    study.set(wrf="cut", more='models = ["parametric"]')
    record = stormscale.run(study.pipeline, until="publish")
    assert (record.outcome, record.release) == ("rejected", old)
    assert "another grid" in record.reason
    stormscale.rollback(study.workspace, record.candidate)
    assert stormscale.load_surrogate(study.workspace).grid.shape == (45, 40)


def test_a_candidate_with_broken_weights_is_rejected_even_with_no_gate_set(study, monkeypatch):
    from stormscale.surrogate.models.field.model import FieldModel

    def spoilt(model, state=FieldModel.state):
        arrays, settings = state(model)
        return {
            name: array * np.nan if array.dtype.kind == "f" else array for name, array in arrays.items()
        }, settings

    monkeypatch.setattr(FieldModel, "state", spoilt)
    study.set(steps=2)
    record = stormscale.run(study.pipeline, until="publish")
    assert record.outcome == "rejected"
    assert "not finite" in record.reason


def test_damaged_chunks_and_a_damaged_release_are_made_again_as_they_were(study):
    before = weights(study.workspace)
    next(study.workspace.glob("releases/*/field/weights.safetensors")).write_bytes(b"junk")
    with pytest.raises(stormscale.DamagedError, match=r"weights\.safetensors is damaged"):
        stormscale.load_surrogate(study.workspace)
    next(study.workspace.glob("results/train/field/*/weights.safetensors")).unlink()
    for marker in study.workspace.glob("results/train/field-member-*/*.json"):
        marker.unlink()
    chunks = [
        path for path in study.workspace.glob(f"results/*/{STORMS[0]}/*/wind.zarr/**/*") if path.is_file()
    ]
    for chunk in chunks:
        if chunk.name != "zarr.json":
            chunk.unlink() if "ingest" in chunk.parts else chunk.write_bytes(chunk.read_bytes()[::-1])
    record = stormscale.run(study.pipeline, until="publish")
    assert made(record, "ingest") == [f"ingest/{STORMS[0]}"]
    np.testing.assert_equal(weights(study.workspace), before)


def test_two_runs_at_once_publish_one_whole_release(study):
    study.set(steps=3)
    with ThreadPoolExecutor(2) as pool:
        records = list(pool.map(lambda _: stormscale.run(study.pipeline, until="publish"), range(2)))
    assert sorted(record.outcome for record in records) == ["published", "unchanged"]
    assert Releases(str(study.workspace)).is_whole(records[0].release)


def test_storms_outlive_their_wrfout_files_and_pruning(study):
    study.set(more="[publish]\nkeep_releases = 1")
    for path in study.folder.glob("wrf/*/*"):
        path.unlink()
    stormscale.run(study.pipeline)
    assert len(list(study.workspace.glob("results/report/page/*.json"))) == 1
    record = stormscale.run(study.pipeline)
    assert [name for stage in record.stages.values() for name in stage["made"]] == []
    assert len(list(study.workspace.glob("results/ingest/*/*/wind.zarr"))) == 5


def test_a_failed_run_says_so_in_its_record_and_to_the_pushgateway(study):
    pushed = []

    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            pushed.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.end_headers()

    (study.folder / "tracks.csv").unlink()
    with HTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        threading.Thread(target=gateway.handle_request, daemon=True).start()
        with pytest.raises(stormscale.InputError):
            stormscale.run(study.pipeline, pushgateway=f"http://127.0.0.1:{gateway.server_port}")
    record = json.loads(max((study.workspace / "runs").iterdir()).read_text())
    assert record["outcome"] == "failed"
    assert "tracks.csv" in record["reason"]
    assert "stormscale_last_run_failed 1.0" in pushed[0]
    assert "last_success" not in pushed[0]
