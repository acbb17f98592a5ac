import subprocess
import sys

import pandas as pd
import pytest

from stormscale.errors import InputError
from stormscale.settings.pipeline import Pipeline, parse
from stormscale.stages.benchmark import records, tables, tasks
from stormscale.stages.benchmark import stage as benchmark
from stormscale.stages.benchmark.tables import load_tables

QUICK = ["arima", "persistence"]


@pytest.fixture
def wind(example):
    return pd.read_csv(example / "anemometers" / "2032-elm.csv")


@pytest.fixture
def save(tmp_path):
    def write(name, table):
        (path := tmp_path / "records" / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)

    return write


@pytest.fixture
def run(tmp_path, job_for):
    def run_stage(workspace="workspace", **settings):
        values = {"workspace": workspace, "benchmark": {"records": "records", "models": QUICK} | settings}
        job = job_for(parse(Pipeline, values, place="test", folder=str(tmp_path)))
        result = benchmark.run(job)
        return result, [key.name for key in job.made if key.name.startswith("record-")]

    return run_stage


def test_a_new_or_changed_record_costs_only_itself(save, run, wind):
    save("a.csv", wind[:100])
    save("b.csv", wind[100:200])
    assert run()[1] == ["record-a", "record-b"]
    assert run()[1] == []
    save("a.csv", wind[:100])
    save("b.csv", wind[100:210])
    save("c.csv", wind[200:300])
    result, made = run()
    assert made == ["record-b", "record-c"]
    assert load_tables(result)["scores"].groupby("record").n.max().to_dict() == {"a": 20, "b": 22, "c": 20}


def test_a_changed_setting_or_version_is_noticed(save, run, wind, monkeypatch):
    save("a.csv", wind[:100])
    run()
    assert run(split="3:1:2")[1] == run(arima_order=[1, 1, 0])[1] == ["record-a"]
    monkeypatch.setattr(records, "VERSION", records.VERSION + 1)
    assert run()[1] == ["record-a"]


def test_an_interrupted_run_keeps_its_finished_records_and_ends_alike(save, run, wind, monkeypatch):
    save("a.csv", wind[:100])
    save("b.csv", wind[100:220])
    backtest = tasks._backtest

    def interrupted(model, batch, options):
        if len(batch[0].values) == 120:
            raise KeyboardInterrupt
        return backtest(model, batch, options)

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "_backtest", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run()
    resumed, made = run()
    assert made == ["record-b"]
    assert resumed.digests == run("elsewhere")[0].digests


def test_a_run_with_nothing_new_imports_nothing_heavy(save, run, wind, tmp_path):
    save("a.csv", wind[:100])
    run()
    script = f"""
import sys
from stormscale.cluster.cluster import Cluster
from stormscale.settings.pipeline import Pipeline
from stormscale.stages.benchmark import stage as benchmark
from stormscale.stages import job
from stormscale.workspace.results import Results
pipeline = Pipeline(benchmark=dict(records="records", models={QUICK}))
benchmark.run(job.Job(pipeline, Results(pipeline.workspace + "/results"), Cluster()))
print(*{{"numba", "ray", "statsmodels", "torch"}} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == []


def test_many_records_fan_out_as_named_tasks_and_only_stacks_ask_for_a_gpu(
    save, run, wind, job_for, monkeypatch
):
    save("a.csv", wind[:100])
    save("b.csv", wind[100:200].drop(columns="peak"))
    cluster, sent = type(job_for(Pipeline(benchmark={"records": "."})).cluster), {}
    in_process = cluster.map

    def watched(self, label, tasks, **options):
        sent.update({task.name: task.gpu for task in tasks if task.memory})
        return in_process(self, label, tasks, **options)

    monkeypatch.setattr(cluster, "map", watched)
    monkeypatch.setattr(tasks, "FEW_ORIGINS", 50)
    run(models=["bpnn", "svr"])
    assert sent == {
        "benchmark bpnn a mean and 2 more": 0.25,
        "benchmark diagnostics a mean and 2 more": 0,
        "benchmark svr a mean": 0,
        "benchmark svr a peak": 0,
        "benchmark svr b mean": 0,
    }


def test_a_stack_holds_no_more_steps_than_its_bound(save, run, wind, monkeypatch):
    save("a.csv", wind[:100])
    save("b.csv", wind[100:220])
    sizes, diagnose = [], tasks._diagnose
    monkeypatch.setattr(
        tasks, "_diagnose", lambda batch, options: sizes.append(len(batch)) or diagnose(batch, options)
    )
    monkeypatch.setattr(tasks, "STEPS_IN_A_STACK", 210)
    run()
    assert sizes == [2, 1, 1]


def test_long_tables_are_stored_in_parts_and_come_back_whole_with_categorical_labels(
    save, run, wind, monkeypatch
):
    save("a.csv", wind[:100])
    save("b.csv", wind[100:220].drop(columns="peak"))
    plain = load_tables(run()[0])
    monkeypatch.setattr(tasks, "ROWS_IN_A_FILE", 10)
    monkeypatch.setattr(tables, "MOST_PLAIN_ROWS", 10)
    result, _ = run("elsewhere")
    parted = load_tables(result)
    assert len(list(tables.read_parts(result, "forecasts"))) == 3 * len(QUICK)
    assert parted["forecasts"].model.cat.categories.tolist() == QUICK
    for name, table in plain.items():
        pd.testing.assert_frame_equal(parted[name].astype(table.dtypes), table)


def test_short_constant_and_unreadable_records_are_named_while_the_others_run(save, run, wind):
    save("good.csv", wind[:100])
    save("brief.csv", wind[:20])
    save("stuck.csv", wind[:100].assign(peak=30.0))
    save("notes.csv", pd.DataFrame({"remark": ["no wind here"]}))
    result, _ = run()
    ran = load_tables(result)["records"]
    assert list(zip(ran.record, ran.quantity, strict=True)) == [
        ("good", "mean"),
        ("good", "peak"),
        ("stuck", "mean"),
    ]
    notices = "\n".join(result.summary["notices"])
    for expected in "brief, mean wind: it is too short", "stuck, peak wind: it is constant", "notes.csv":
        assert expected in notices


def test_no_usable_record_is_an_error_that_gives_the_reason(save, run, wind):
    save("brief.csv", wind[:20])
    with pytest.raises(InputError, match="brief, mean wind: it is too short"):
        run()


def test_records_with_the_same_file_name_are_kept_apart(save, run, wind):
    save("north/mast.csv", wind[:100])
    save("south/mast.csv", wind[300:400])
    save("west/mast.csv", wind[300:400])
    series = load_tables(run()[0])["series"].query("quantity == 'mean'")
    first = {"north/mast": wind["mean"][0], "south/mast": wind["mean"][300], "west/mast": wind["mean"][300]}
    assert series.groupby("record")["observed"].first().to_dict() == first


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ([("/a/x/m.csv", "m"), ("/b/x/m.csv", "m"), ("/b/n.csv", "n")], ["a/x/m", "b/x/m", "n"]),
        ([("/a/m.csv", "m"), ("/a/m.dat", "m")], ["m.csv", "m.dat"]),
        ([("s3://a/m.csv", "m_top"), ("s3://b/m.csv", "m_top")], ["a/m_top", "b/m_top"]),
    ],
)
def test_names_are_lengthened_no_more_than_needed(files, names):
    assert records.distinct_names(files) == names


def test_a_test_span_that_misses_the_peak_is_pointed_out(save, run, wind):
    wind = wind[:150].drop(columns="peak")
    wind.loc[100, "mean"] = peak = wind["mean"].max() + 3
    save("a.csv", wind)
    missed, held = run()[0], run(split="3:1:6")[0]
    assert ["misses the strongest wind" in "".join(r.summary["notices"]) for r in (missed, held)] == [
        True,
        False,
    ]
    assert not load_tables(missed)["peaks"].record_peak.any()
    peaks = load_tables(held)["peaks"]
    assert (peaks.record_peak & (peaks.observed == peak) & (peaks.error < 0)).all()
