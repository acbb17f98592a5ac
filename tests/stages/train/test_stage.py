import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stormscale
from stormscale import InputError
from stormscale.settings.pipeline import load_pipeline
from stormscale.settings.surrogate import Surrogate
from stormscale.stages.features import stage as features
from stormscale.stages.gate import Gate
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.stages.models import load_model
from stormscale.stages.train import stage as train
from stormscale.stages.train.corpus import Corpus
from stormscale.stages.train.trainer import ClusterTrainer
from stormscale.surrogate.models import registry
from stormscale.surrogate.models.point import model as point
from stormscale.workspace.cases import load_case, load_domain
from tests.studies import EXAMPLE, Study

STORMS = ["2031-alder", "2032-elm", "2033-hazel", "2037-teak", "2038-vine"]
YEARS = "validation_years = [2037]\ntest_years = [2038]"
CELLS = np.arange(45 * 42)
POINT_DNN = {"models": ("point-dnn",)}


def study_of(folder, names, splits=YEARS):
    return Study(folder, names, storms=splits)


def prepare(job_for, files, **surrogate):
    pipeline = load_pipeline(files.pipeline)
    job = job_for(pipeline.model_copy(update={"surrogate": pipeline.surrogate.model_copy(update=surrogate)}))
    storms = study.run(job)
    return job, features.run(job, storms, ingest.run(job, storms))


def speed(training, made, name="point-dnn"):
    model, case = (
        load_model(training.models[name], name, load_domain(made.domain)),
        load_case(made.storms["2038-vine"]),
    )
    drivers = case.on_best_track().drivers if model.needs_stations else case.drivers.without(slice(None))
    return model.predict(drivers, CELLS).speed


def edit_observations(files, edit):
    path = files.folder / "observations.csv"
    edit(pd.read_csv(path)).to_csv(path, index=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, job_for):
    files = study_of(tmp_path_factory.mktemp("trained"), STORMS)
    job, made = prepare(job_for, files, sweep_values=2, members=2, trials=2)
    return files, made, train.run(job, made), job


@pytest.fixture
def fresh(tmp_path):
    return study_of(tmp_path, STORMS)


def test_other_test_and_gate_storms_change_no_weight(trained, job_for, tmp_path):
    files = study_of(tmp_path, [*STORMS[:-1], "2037-upas", "2038-yew"], f"{YEARS}\ngate_storms = 1")
    edit_observations(
        files, lambda rows: rows.assign(wind_speed=rows.wind_speed.mask(rows.time > "2037-09", 3))
    )
    after = train.run(*prepare(job_for, files, sweep_values=2, members=2, trials=2))
    for name, model in after.models.items():
        assert model.digests == trained[2].models[name].digests
    pairs = after.sites.read_table("pairs.parquet").groupby("storm").first()
    assert list(pairs["split"][["2031-birch", "2037-upas", "2038-vine"]]) == ["training", "gate", "test"]
    assert pairs["calibrated"]["2031-birch"] > 0  # It has no run here.
    assert set(after.tables.read_table("scores.parquet")["split"]) == {
        "training",
        "validation",
        "gate",
        "test",
    }


def test_a_run_that_dies_keeps_its_searches_and_parts(fresh, job_for, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(point.PointDnn, "fit", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            train.run(*prepare(job_for, fresh, sweep_values=2, **POINT_DNN))
    job, made = prepare(job_for, fresh, sweep_values=2, **POINT_DNN)
    train.run(job, made)
    assert [key.name for key in job.made if key.name.startswith("point")] == ["point-dnn"]


def test_new_reports_train_no_network_of_the_field_model_again(trained, job_for, tmp_path):
    files = trained[0].copy(tmp_path / "copy")
    edit_observations(files, lambda rows: rows.assign(wind_speed=rows.wind_speed * 0.9))
    job, made = prepare(job_for, files, members=2, trials=2, models=("field",))
    train.run(job, made)
    assert [key.name for key in job.made if key.name.startswith("field")] == ["field"]


def test_a_second_run_makes_nothing_and_loads_neither_torch_nor_ray(trained):
    script = """if True:
        import sys, stormscale
        record = stormscale.run(sys.argv[1], until="train")
        print(record.stages["train"]["made"], {"torch", "ray", "numba", "sklearn"} & set(sys.modules))"""
    path = trained[0].folder / "again.toml"
    path.write_text(re.sub(r"(sweep_values|members|trials) = 1", r"\1 = 2", trained[0].pipeline.read_text()))
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "[] set()"


def test_a_large_grid_has_networks_at_a_lattice_of_cells_unless_all_are_asked_for(
    fresh, job_for, monkeypatch
):
    monkeypatch.setattr("stormscale.surrogate.models.point.budget.MOST_NODES", 100)
    monkeypatch.setattr(point, "LARGEST_BLOCK", 200)
    runs = [prepare(job_for, fresh, all_cells=every, **POINT_DNN) for every in (False, True)]
    few, every = (train.run(*run) for run in runs)
    lattice = few.models["point-dnn"].read_json("settings.json")
    assert (len(lattice["rows"]), len(lattice["columns"])) == (10, 9)
    assert every.models["point-dnn"].read_json("settings.json")["blocks"] == 10
    sparse, dense = (speed(one, runs[0][1]).reshape(-1, 45, 42) for one in (few, every))
    nodes = np.s_[:, *np.ix_(lattice["rows"], lattice["columns"])]
    np.testing.assert_allclose(sparse[nodes], dense[nodes], atol=1e-3)
    np.testing.assert_allclose(sparse[:, 0, 1], 0.8 * sparse[:, 0, 0] + 0.2 * sparse[:, 0, 5], atol=1e-3)


def test_a_named_point_leaves_out_its_own_station_and_screens_on_training_storms(trained):
    _, made, training, _ = trained
    inputs = training.tables.read_table("inputs.parquet").set_index(["source", "attribute"])
    pairs = made.tables.read_table("pairs.parquet").query("split == 'training'")
    series = training.tables.read_table("point_series.parquet").query("source == 'wrf'")
    wrf = series.set_index(series["time"].dt.tz_localize("UTC"))["speed"]
    keelung = pairs.query("name == 'Keelung'").set_index("time")["observed_ms"]
    assert not inputs.loc["Taipei", "selected"].any()
    assert inputs.loc[("Keelung", "wind_speed"), "r"] == pytest.approx(keelung.corr(wrf), abs=1e-4)


def test_the_stored_scores_are_those_of_the_stored_models(trained):
    _, made, training, _ = trained
    wrf = np.hypot(*load_case(made.storms["2038-vine"]).wind_at(CELLS))
    scores = training.tables.read_table("scores.parquet").query("split == 'test'")
    main, best = scores.query("main").set_index("model")["rmse"], scores.query("track == 'best'")
    cells = training.tables.read_table("cell_errors.parquet").set_index(["split", "model", "y", "x"])["rmse"]
    for name in training.models:
        error = speed(training, made, name) - wrf
        assert main[name] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-4)
        assert cells["test", name, 40, 3] == pytest.approx(
            np.sqrt(np.mean(error[:, 40 * 42 + 3] ** 2)), rel=1e-4
        )
    assert best.groupby("model")["rmse"].nunique().to_dict() == {"field": 3, "parametric": 1, "point-dnn": 3}
    shown = training.tables.read_arrays("fields/2038-vine.safetensors")["speed"]
    np.testing.assert_array_equal(shown.reshape(len(shown), -1), speed(training, made, "field"))


def test_scores_do_not_depend_on_the_blocks_and_a_large_grid_is_sampled(trained, fresh, job_for, monkeypatch):
    monkeypatch.setattr("stormscale.stages.scoring.MOST_CELLS", 500)
    monkeypatch.setattr("stormscale.stages.scoring.BLOCK_PAIRS", 4000)
    job, made = prepare(job_for, fresh, models=("parametric",))
    training = train.run(job, made)
    error = speed(training, made, "parametric") - np.hypot(
        *load_case(made.storms["2038-vine"]).wind_at(CELLS)
    )
    (rmse,) = training.tables.read_table("scores.parquet").query("main and split == 'test'")["rmse"]
    assert rmse == pytest.approx(np.sqrt(np.mean(error.reshape(-1, 45, 42)[:, ::2, ::2] ** 2)), rel=1e-4)


def test_a_study_with_no_station_point_or_test_storm_trains(tmp_path, job_for):
    pipeline = load_pipeline(Study(tmp_path, STORMS[:3]).pipeline)
    surrogate = pipeline.surrogate.model_copy(update={"points": ()})
    job = job_for(pipeline.model_copy(update={"stations": None, "observations": (), "surrogate": surrogate}))
    storms = study.run(job)
    tables = train.run(job, features.run(job, storms, ingest.run(job, storms))).tables
    assert np.isfinite(tables.read_table("scores.parquet")["rmse"]).all()
    assert tables.read_table("point_scores.parquet").empty
    assert tables.summary["shown"] == ["2033-hazel"]


def test_stations_that_report_in_no_training_storm_are_not_used(fresh, job_for):
    edit_observations(fresh, lambda rows: rows[rows.time > "2037"])
    job, made = prepare(job_for, fresh, **POINT_DNN)
    training = train.run(job, made)
    assert set(training.tables.read_table("inputs.parquet").query("selected")["source"]) == {"storm"}
    assert np.isfinite(speed(training, made)).all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [({"points": ("Keelong",)}, "Did you mean Keelung"), ({"models": ("feild",)}, "Did you mean field")],
)
def test_a_mistyped_name_is_refused_before_any_training(fresh, job_for, mistake, message):
    job, made = prepare(job_for, fresh, **mistake)
    with pytest.raises(InputError, match=message):
        train.run(job, made)
    assert not [key for key in job.made if key.stage == "train"]


def test_the_gate_gives_an_old_model_its_own_stations_in_their_order(trained, fresh, job_for):
    _, old, training, _ = trained
    stations = pd.read_csv(path := fresh.folder / "stations.csv")
    stations.loc[len(stations)] = [1, "New", 25.0, 121.6, 5]
    stations[::-1].to_csv(path, index=False)
    gate = Gate(*prepare(job_for, fresh), {}, None)
    (stored,) = training.tables.read_table("scores.parquet").query(
        "main and split == 'test' and model == 'point-dnn'"
    )["rmse"]
    scores = gate._score("point-dnn", ["2038-vine"], training.models["point-dnn"], old.domain)
    assert scores["rmse"] == pytest.approx(stored)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The manual's model, as a package would install it."""
    page = (Path(__file__).parents[3] / "docs/guides/own-model.md").read_text()
    (about := tmp_path / "site/my_package-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: my_package\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[stormscale.models]\nnearness = my_package:Nearness\n")
    (tmp_path / "site/my_package.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield about
    registry.find.cache_clear()
    sys.modules.pop("my_package", None)


def test_a_part_of_an_installed_model_follows_the_settings_that_it_reads(installed, trained):
    def epochs(data):
        return {}, {"epochs": data.settings.epochs}

    _, made, _, job = trained
    for count in 2, 3:
        corpus = Corpus.of(made.domain, made.storms, made.splits, Surrogate(epochs=count))
        (part,) = ClusterTrainer(job, corpus, "nearness", True, []).map(epochs, {"epochs": ()})
        assert part.load()[1] == {"epochs": count}


@pytest.mark.usefixtures("no_ray")
def test_an_installed_model_is_trained_scored_reported_and_released(installed, tmp_path):
    files = Study(tmp_path / "study", STORMS, storms=YEARS, more='models = ["parametric", "nearness"]')
    record = stormscale.run(files.pipeline)
    wind = stormscale.predict(files.workspace, EXAMPLE / "tracks.csv", storm="2038-vine")
    assert (record.outcome, wind.attrs["model"]) == ("published", "nearness")
    assert 15 < wind["peak_wind_speed"].max() < 70
    assert "The surrogate is “nearness”" in Path(record.report).read_text()
    (installed / "entry_points.txt").unlink()
    registry.find.cache_clear()
    with pytest.raises(InputError, match="no installed package registers"):
        stormscale.load_surrogate(files.workspace)
