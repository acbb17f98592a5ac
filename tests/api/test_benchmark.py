import io

import numpy as np
import pandas as pd
import pytest

import stormscale
from stormscale import storage
from stormscale.stages.benchmark import tasks


@pytest.fixture
def record(example, tmp_path):
    pd.read_csv(example / "anemometers" / "2032-elm.csv")[:100].to_csv(tmp_path / "mast.csv", index=False)
    return tmp_path / "mast.csv"


def test_records_and_output_may_lie_on_s3(record, bucket):
    storage.write_bytes(f"{bucket}/in/mast.csv", record.read_bytes())
    stormscale.benchmark(f"{bucket}/in", f"{bucket}/out", models=["svr"])
    stored = pd.read_csv(io.BytesIO(storage.read_bytes(f"{bucket}/out/scores.csv")))
    np.testing.assert_allclose(
        stored.mae, stormscale.benchmark(record, models=["svr"])["scores"].mae, rtol=1e-6
    )


def test_ray_gives_the_tables_that_one_process_gives(record, monkeypatch):
    direct = stormscale.benchmark(record, models="arima,gru,svr,blend", seeds=2)
    monkeypatch.setattr(tasks, "FEW_ORIGINS", 0)
    monkeypatch.setattr(tasks, "progress", None)  # Running in this process now fails.
    distributed = stormscale.benchmark(record, models="arima,gru,svr,blend", seeds=2)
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


@pytest.mark.parametrize(("name", "records"), [("scores.csv", "*.csv"), ("series.csv", "mast.csv")])
def test_neither_a_record_nor_a_file_named_like_a_further_table_is_written_over(
    record, tmp_path, name, records
):
    (tmp_path / name).write_bytes(content := record.read_bytes())
    with pytest.raises(stormscale.InputError, match="another output folder"):
        stormscale.benchmark(tmp_path / records, tmp_path, models="persistence")
    assert (tmp_path / name).read_bytes() == content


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
