import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.stages.job import here
from stormscale.stages.train import point
from stormscale.stages.train import stage as train
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.gate import gate_scores
from stormscale.stages.train.states import read_model
from stormscale.workspace.cases import load_case, load_domain
from tests.studies import Study

STORMS = ["2031-alder", "2032-elm", "2033-hazel", "2037-teak", "2038-vine"]
YEARS = "validation_years = [2037]\ntest_years = [2038]"


def study_of(folder, names, splits=YEARS):
    files = Study(folder, names)
    files.set(storms=splits)
    return files


def prepare(job_for, files, **surrogate):
    pipeline = load_pipeline(files.pipeline)
    job = job_for(pipeline.model_copy(update={"surrogate": pipeline.surrogate.model_copy(update=surrogate)}))
    storms = study.run(job)
    return job, features.run(job, storms, ingest.run(job, storms))


def point_dnn(job, made):
    return point.make(job, Corpus.of(made.domain, made.storms, made.splits), job.pipeline.surrogate)


def speed(stored, made, name="point-dnn"):
    model = read_model(stored, name, load_domain(made.domain))
    return model.predict(load_case(made.storms["2038-vine"]).drivers).speed


def edit_observations(files, edit):
    path = files.folder / "observations.csv"
    edit(pd.read_csv(path)).to_csv(path, index=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, job_for):
    files = study_of(tmp_path_factory.mktemp("trained"), STORMS)
    job, made = prepare(job_for, files)
    return files, made, train.run(job, made)


@pytest.fixture
def fresh(tmp_path):
    return study_of(tmp_path, STORMS)


def test_other_test_and_gate_storms_change_no_weight(trained, job_for, tmp_path):
    _, _, before = trained
    storms = [*STORMS[:-1], "2037-upas", "2038-yew"]
    files = study_of(tmp_path, storms, f"{YEARS}\ngate_storms = 1")
    edit_observations(
        files, lambda rows: rows.assign(wind_speed=rows.wind_speed.mask(rows.time > "2037-09", 3))
    )

    after = train.run(*prepare(job_for, files))

    for name, model in after.models.items():
        assert (model.key, model.digests) == (before.models[name].key, before.models[name].digests)
    assert set(after.tables.read_table("scores.parquet")["split"]) == {
        "training",
        "validation",
        "gate",
        "test",
    }


def test_a_run_that_dies_keeps_its_trials_and_resumes_to_the_same_weights(
    trained, fresh, job_for, monkeypatch
):
    job, made = prepare(job_for, fresh)
    with monkeypatch.context() as patch:
        patch.setattr("stormscale.stages.train.point_tasks.assemble", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            point_dnn(job, made)

    job, made = prepare(job_for, fresh)

    assert point_dnn(job, made).digests == trained[2].models["point-dnn"].digests
    assert [key.name for key in job.made] == ["point-dnn"]


def test_a_second_run_makes_nothing_and_imports_nothing_heavy(trained):
    script = """if True:
        import sys, stormscale
        record = stormscale.run(sys.argv[1], until="train")
        print(record.stages["train"]["made"], {"torch", "ray", "xarray", "numba"} & set(sys.modules))"""

    printed = subprocess.check_output([sys.executable, "-c", script, trained[0].pipeline], text=True)

    assert printed.strip() == "[] set()"


def test_the_grid_does_not_depend_on_its_blocks(trained, fresh, job_for, monkeypatch):
    monkeypatch.setattr(point, "MOST_CELLS", 200)
    job, made = prepare(job_for, fresh)

    in_ten = point_dnn(job, made)

    assert in_ten.read_json("settings.json")["blocks"] == 10
    np.testing.assert_allclose(speed(in_ten, made), speed(trained[2].models["point-dnn"], made), atol=1e-3)


def test_a_named_point_leaves_out_its_own_station_and_screens_on_training_storms(trained):
    _, made, training = trained
    inputs = training.tables.read_table("inputs.parquet").set_index(["source", "attribute"])
    pairs = made.tables.read_table("pairs.parquet").query("split == 'training'")
    series = training.tables.read_table("point_series.parquet")
    wrf = series.set_index(series["time"].dt.tz_localize("UTC"))["wrf"]
    keelung = pairs.query("name == 'Keelung'").set_index("time")["observed_ms"]

    assert not inputs.loc["Taipei", "selected"].any()
    assert inputs.loc[("Keelung", "wind_speed"), "r"] == pytest.approx(keelung.corr(wrf), abs=1e-4)


def test_the_stored_scores_are_those_of_the_stored_models(trained):
    _, made, training = trained
    wrf = np.hypot(*load_case(made.storms["2038-vine"]).wind[:].swapaxes(0, 1))
    scores = training.tables.read_table("scores.parquet").set_index(["split", "stations", "model"])["rmse"]
    cells = training.tables.read_table("cell_errors.parquet").set_index(["split", "model", "y", "x"])["rmse"]

    for name, model in training.models.items():
        error = speed(model, made, name) - wrf
        assert scores["test", "all", name] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-4)
        assert cells["test", name, 40, 3] == pytest.approx(np.sqrt(np.mean(error[:, 40, 3] ** 2)), rel=1e-4)
    assert scores["test", "none", "parametric"] == scores["test", "all", "parametric"]
    assert scores["test", "none", "point-dnn"] != scores["test", "all", "point-dnn"]
    shown = training.tables.read_arrays("fields/2038-vine.safetensors")
    np.testing.assert_array_equal(shown["speed"], speed(training.models["field"], made, "field"))


def test_a_study_with_no_station_point_or_test_storm_trains(tmp_path, job_for):
    files = Study(tmp_path, STORMS[:3])
    pipeline = load_pipeline(files.pipeline).model_copy(update={"stations": None, "observations": ()})
    job = job_for(
        pipeline.model_copy(update={"surrogate": pipeline.surrogate.model_copy(update={"points": ()})})
    )
    storms = study.run(job)

    tables = train.run(job, features.run(job, storms, ingest.run(job, storms))).tables

    assert np.isfinite(tables.read_table("scores.parquet")["rmse"]).all()
    assert tables.read_table("point_scores.parquet").empty
    assert tables.summary["shown"] == ["2033-hazel"]


def test_stations_that_report_in_no_training_storm_are_not_used(fresh, job_for):
    edit_observations(fresh, lambda rows: rows[rows.time > "2037"])
    job, made = prepare(job_for, fresh)

    stored = point_dnn(job, made)

    assert set(stored.read_table("inputs.parquet").query("selected")["source"]) == {"storm"}
    assert np.isfinite(speed(stored, made)).all()


def test_a_mistyped_point_is_refused_before_any_training(fresh, job_for):
    job, made = prepare(job_for, fresh, points=("Keelong",))

    with pytest.raises(InputError, match="Did you mean Keelung"):
        train.run(job, made)
    assert not [key for key in job.made if key.stage == "train"]


def test_the_gate_gives_an_old_model_its_own_stations_in_their_order(trained, fresh, job_for):
    _, old, training = trained
    stations = pd.read_csv(path := fresh.folder / "stations.csv")
    stations.loc[len(stations)] = [1, "New", 25.0, 121.6, 5]
    stations[::-1].to_csv(path, index=False)
    _, new = prepare(job_for, fresh)
    stored = training.tables.read_table("scores.parquet").set_index(["split", "stations", "model"])["rmse"]

    scores = gate_scores(
        training.models["point-dnn"], "point-dnn", old.domain, [new.storms["2038-vine"]], new.domain
    )

    assert scores["rmse"] == pytest.approx(stored["test", "all", "point-dnn"])
    assert scores["finite"]


def test_trials_go_to_tune_and_networks_ask_for_a_share_of_a_gpu(fresh, job_for, monkeypatch):
    job, made = prepare(job_for, fresh, sweep_values=2, steps=2)
    trials = []
    monkeypatch.setattr(job.cluster, "tune", lambda label, tasks: trials.extend(tasks) or here(label, tasks))

    train.run(job, made)

    assert [task.name.split()[1] for task in trials] == [
        *("point-dnn-learning_rate-0.1", "point-dnn-learning_rate-0.2"),
        *("point-dnn-momentum-0.1", "point-dnn-momentum-0.2"),
        *("point-dnn-depth-1", "point-dnn-depth-2"),
        *("field-trial-0", "field-trial-1"),
    ]
    assert all(0 < task.gpu < 1 for task in trials)
