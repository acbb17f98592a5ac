import io

import numpy as np
import pandas as pd
import pytest

import stormscale
from stormscale import storage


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


def test_a_record_without_a_zone_keeps_its_own_clock_beside_one_in_utc(record, tmp_path, caplog):
    (tmp_path / "local.csv").write_text(record.read_text().replace("Z,", ","))
    stormscale.benchmark(tmp_path / "*.csv", tmp_path / "out", models="persistence")
    times = pd.read_csv(tmp_path / "out" / "forecasts.csv").groupby("record").time.first()
    assert times.to_dict() == {"local": "2032-08-23T14:20:00", "mast": "2032-08-23T14:20:00Z"}
    assert pd.read_csv(tmp_path / "out" / "records.csv").clock.tolist() == ["own", "own", "UTC", "UTC"]


def test_an_earlier_output_among_the_records_is_not_read_as_one(record, tmp_path):
    first, second = (stormscale.benchmark(tmp_path, tmp_path / "out", models="persistence") for _ in range(2))
    pd.testing.assert_frame_equal(first["records"], second["records"])
    assert second["skipped"].empty


def test_a_record_is_never_written_over(record, tmp_path):
    content = record.read_bytes()
    (tmp_path / "series.csv").write_bytes(content)
    with pytest.raises(stormscale.InputError, match="another output folder"):
        stormscale.benchmark(tmp_path, tmp_path, models="persistence")
    assert (tmp_path / "series.csv").read_bytes() == content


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
