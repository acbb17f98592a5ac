import pytest

from stormscale import storage
from stormscale.errors import InputError
from stormscale.settings.pipeline import load_pipeline


def test_relative_paths_start_at_the_file(place):
    storage.write_bytes(f"{place}/study/p.toml", b'[benchmark]\nrecords = ["../a.csv", "s3://b/c"]')
    pipeline = load_pipeline(f"{place}/study/p.toml")
    assert pipeline.benchmark.records == (f"{place}/a.csv", "s3://b/c")
    assert pipeline.workspace == f"{place}/study/workspace"


def test_brackets_in_the_files_own_folder_are_no_glob(tmp_path):
    storage.write_bytes(f"{tmp_path}/runs [2016]/p.toml", b'[benchmark]\nrecords = "*.csv"')
    storage.write_bytes(f"{tmp_path}/runs [2016]/a.csv", b"")
    records = load_pipeline(tmp_path / "runs [2016]/p.toml").benchmark.records
    assert [file.url for file in storage.list_files(records)] == [f"{tmp_path}/runs [2016]/a.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[benchmark]\nrecords = "a"\nhorizon = 3', "unknown key benchmark.horizon. Did you mean horizons"),
        ('[[observations]]\nfiles = "a"\ntimezon = "UTC"', "observations.timezon. Did you mean timezone"),
        ("[benchmark]\nhorizons = 0", r"(?s)records is missing.*horizons = 0"),
        ("[surrogate]", r"\[surrogate\] needs a \[wrf\] section"),
        ("", "nothing to do"),
        ("[benchmark", "not TOML.*end of document"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_pipeline(tmp_path / "p.toml")
