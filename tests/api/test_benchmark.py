import base64
import gzip
import io
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import stormscale
from stormscale import storage
from stormscale.stages.benchmark import tasks


@pytest.fixture
def record(example, tmp_path):
    pd.read_csv(example / "anemometers" / "2032-elm.csv")[:100].to_csv(tmp_path / "mast.csv", index=False)
    return tmp_path / "mast.csv"


def test_records_and_output_may_lie_on_s3(record, bucket):
    storage.write_bytes(f"{bucket}/in/mast.csv", record.read_bytes())
    stormscale.benchmark(f"{bucket}/in", f"{bucket}/out", models=["persistence"])
    stormscale.benchmark(f"{bucket}/in", f"{bucket}/out", models=["svr"])
    stored = pd.read_csv(io.BytesIO(storage.read_bytes(f"{bucket}/out/scores.csv")))
    np.testing.assert_allclose(
        stored.mae, stormscale.benchmark(record, models=["svr"])["scores"].mae, rtol=1e-6
    )


def test_ray_gives_the_tables_that_one_process_gives(record, monkeypatch):
    direct = stormscale.benchmark(record, models=["arima,gru,svr,blend", Ridge(3)], seeds=2)
    monkeypatch.setattr(tasks, "FEW_ORIGINS", 0)
    monkeypatch.setattr(tasks, "in_turn", None)  # Running in this process now fails.
    distributed = stormscale.benchmark(record, models=["arima,gru,svr,blend", Ridge(3)], seeds=2)
    for name, table in direct.items():
        pd.testing.assert_frame_equal(distributed[name], table, atol=1e-3)


def test_a_record_without_a_zone_keeps_its_own_clock_beside_one_in_utc(record, tmp_path):
    (tmp_path / "local.csv").write_text(record.read_text().replace("Z,", ","))
    stormscale.benchmark(tmp_path / "*.csv", tmp_path / "out", models="persistence")
    times = pd.read_csv(tmp_path / "out" / "forecasts.csv").groupby("record").time.first()
    assert times.to_dict() == {"local": "2032-08-23T14:20:00", "mast": "2032-08-23T14:20:00Z"}
    assert pd.read_csv(tmp_path / "out" / "records.csv").clock.tolist() == ["own", "own", "UTC", "UTC"]


def test_an_earlier_output_among_the_records_is_not_read_as_one(record, tmp_path):
    first, second = (stormscale.benchmark(tmp_path, tmp_path / "out", models="persistence") for _ in range(2))
    pd.testing.assert_frame_equal(first["records"], second["records"])
    assert second["skipped"].empty


@pytest.mark.parametrize(
    ("name", "earlier_run"),
    [("scores.csv", False), ("forecasts.csv", False), ("report.html", False), ("report.html", True)],
)
def test_a_file_that_stormscale_did_not_write_is_never_written_over(record, tmp_path, name, earlier_run):
    if earlier_run:
        stormscale.benchmark(record, tmp_path, models="persistence")
    (tmp_path / name).write_text("my own notes")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    with pytest.raises(stormscale.InputError, match=f"{name} would be written over.*another output folder"):
        stormscale.benchmark(record, tmp_path, models="blend")
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_the_output_of_version_0_1_is_replaced_unless_it_was_edited(record, tmp_path):
    out = tmp_path / "out"
    shutil.unpack_archive(Path(__file__).with_name("benchmark_0.1.tar.xz"), out)
    scores = (out / "scores.csv").read_text()
    (out / "scores.csv").write_text(f"{scores}my own row")
    with pytest.raises(stormscale.InputError, match=r"^\S*scores.csv would be written over"):
        stormscale.benchmark(record, out, models="blend")
    (out / "scores.csv").write_text(scores)
    stormscale.benchmark(record, out, models="blend")
    assert set(pd.read_csv(out / "scores.csv").model) == {"blend"}


def test_no_table_or_page_holds_an_absolute_path(record, tmp_path):
    (tmp_path / "north").mkdir()
    shutil.copy(record, tmp_path / "north")
    (tmp_path / "notes.csv").write_text("remark\nno wind here\n")
    tables = stormscale.benchmark(tmp_path, tmp_path / "out", models="persistence")
    assert set(tables["records"].file) == {f"{tmp_path.name}/mast.csv", "north/mast.csv"}
    assert tables["skipped"].record.tolist() == ["notes.csv"]
    text = "".join(file.read_text("utf-8") for file in (tmp_path / "out").glob("[!.]*"))
    downloads = re.findall(r'download="[^"]*" data-packed="([^"]*)"', text)
    assert downloads
    text += "".join(gzip.decompress(base64.b64decode(packed)).decode() for packed in downloads)
    assert str(tmp_path.parent) not in text


def test_regressors_are_scored_ranked_and_reported_beside_our_models(record, tmp_path):
    path, squashed = (
        "sklearn.linear_model:Ridge",
        make_pipeline(FunctionTransformer(lambda x: 0 * x), Ridge()),
    )
    models = [path, Ridge(), Ridge(alpha=50), "Persistence", squashed]
    tables = stormscale.benchmark(record, tmp_path / "out", models=models, horizons=2)
    mae = tables["scores"].groupby("model", sort=False).mae.mean()
    assert mae.index[:4].tolist() == ["persistence", path, "Ridge()", "Ridge(alpha=50)"]
    assert mae[path] == mae["Ridge()"] != mae["Ridge(alpha=50)"]
    assert set(tables["ranking"].model) == set(mae.index)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert path in page
    assert "<lambda>" not in page


MODULE = """
from sklearn.dummy import DummyRegressor

class Steady(DummyRegressor):
    def predict(self, rows):
        return super().predict(rows) + {offset}

def launch():
    raise AssertionError("called")
"""


def test_a_regressor_of_another_package_is_used_again_until_its_code_changes(record, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def run(offset):
        (tmp_path / "own_models.py").write_text(MODULE.format(offset=offset))
        sys.modules.pop("own_models", None)
        tables = stormscale.benchmark(record, tmp_path / "out", models="own_models:Steady", horizons=1)
        return tables["forecasts"].forecast, len(list(tmp_path.glob("out/.results/*/record-*/*.json")))

    (first, _), (_, unchanged), (raised, changed) = run("0"), run("0"), run("1.5")
    assert (unchanged, changed) == (1, 2)
    assert (raised > first).all()
    with pytest.raises(stormscale.InputError, match="own_models:launch is not a scikit-learn regressor"):
        stormscale.benchmark(record, models="own_models:launch")


def test_damaged_results_in_the_output_folder_are_made_again(record, tmp_path):
    first = stormscale.benchmark(record, tmp_path / "out", models="persistence")
    damaged = list((tmp_path / "out" / ".results").rglob("*.parquet"))
    for file in damaged:
        file.write_bytes(b"")
    second = stormscale.benchmark(record, tmp_path / "out", models="persistence")
    assert damaged
    pd.testing.assert_frame_equal(first["forecasts"], second["forecasts"])


def test_the_output_must_be_a_folder(record):
    with pytest.raises(stormscale.InputError, match="is a file"):
        stormscale.benchmark(record, record)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "arima,lsmt"}, "Did you mean lstm"),
        ({"models": []}, "there is no model"),
        ({"models": "sklearn.linear_model:Rigde"}, "Rigde cannot be imported"),
        ({"models": "absent_package:Ridge"}, "No module named 'absent_package'"),
        ({"models": "os:abort"}, "not a scikit-learn regressor"),
        ({"models": "sklearn.svm:SVC"}, "not a scikit-learn regressor"),
        ({"models": [LogisticRegression()]}, "not a scikit-learn regressor"),
        ({"models": "sklearn.ensemble:StackingRegressor"}, "pass an instance"),
        ({"models": Ridge(alpha=-1)}, "cannot forecast.*alpha"),
        ({"tables": ["score"]}, "Did you mean scores"),
        ({"split": "3:1"}, "three positive shares"),
        ({"split": (3, 0, 1)}, "three positive shares"),
        ({"horizons": 0}, "horizons = 0"),
        ({"arima_order": "6,3,2"}, "p,d,q"),
        ({"thresholds": [-1]}, "thresholds"),
    ],
)
def test_a_bad_option_is_refused_by_name(record, options, message):
    with pytest.raises(stormscale.InputError, match=message):
        stormscale.benchmark(record, **options)
