import re
from importlib.resources import files

import pandas as pd
import pytest
from typer.testing import CliRunner

import stormscale
from stormscale.cli.main import application
from stormscale.errors import InputError
from stormscale.settings.pipeline import load_pipeline
from tests.studies import BENCHMARK, STORMS, Study


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study", STORMS[:5], more=BENCHMARK)


def edit(path, change):
    change(pd.read_csv(path, dtype={"station": str})).to_csv(path, index=False)


def command(*arguments):
    return CliRunner().invoke(application(), list(map(str, arguments)))


def test_a_sound_study_is_described_and_nothing_is_written(study):
    result = command("check", study.pipeline)
    assert result.exit_code == 0
    assert "5 storms (4 training, 1 validation), 155 hours" in result.stdout
    assert re.search(r"466920 +Taipei +5 +\d+%", result.stdout)
    assert re.search(r"record +2032-08-23 13:00", result.stdout)
    assert not study.workspace.exists()


def test_all_problems_are_named_at_once(study):
    edit(study.folder / "observations.csv", lambda t: t.assign(time=t["time"].str.rstrip("Z")))
    edit(study.folder / "stations.csv", lambda t: t.assign(lat=t["lat"].mask(t["name"] == "Taipei", 35)))
    edit(study.folder / "record.csv", lambda t: t.assign(mean=5))
    [damaged] = (study.folder / "wrf" / STORMS[0]).iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-5000])
    result = command("check", study.pipeline)
    assert result.exit_code == 2
    for expected in (
        "no time zone",
        "Outside the domain, and left out: Taipei",
        '"Taipei" is not',
        "constant",
        damaged.name,
    ):
        assert expected in result.stderr


def test_local_time_that_is_passed_off_as_utc_is_noticed(study):
    edit(
        study.folder / "observations.csv",
        lambda t: t.assign(time=pd.to_datetime(t["time"]) + pd.Timedelta("8h")),
    )
    [problem] = stormscale.check(study.pipeline).problems
    assert "clock of the stations seems about 8 hours ahead" in problem


@pytest.mark.parametrize(
    ("factor", "stations", "expected"),
    [(1.944, "4", "the stations is .* knots"), (3.6, "466920", "Taipei is .* km/h")],
)
def test_a_wind_in_the_wrong_unit_is_noticed(study, factor, stations, expected):
    edit(
        study.folder / "observations.csv",
        lambda t: t.assign(
            wind_speed=t["wind_speed"].mask(t["station"].str.startswith(stations), t["wind_speed"] * factor)
        ),
    )
    [problem] = stormscale.check(study.pipeline).problems
    assert re.search(expected, problem)


def test_real_stations_with_their_own_exposure_raise_no_alarm(data):
    findings = stormscale.check(data / "taiwan/measured.toml")
    assert (findings.problems, len(findings.storms), len(findings.stations)) == ([], 47, 11)


def test_init_writes_a_file_that_loads_and_never_replaces_one(tmp_path):
    assert command("init", tmp_path / "new").exit_code == 0
    assert load_pipeline(tmp_path / "new/pipeline.toml").wrf
    (tmp_path / "new/pipeline.toml").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        stormscale.init(tmp_path / "new")
    assert (tmp_path / "new/pipeline.toml").read_text() == "mine"


def test_every_setting_that_the_template_suggests_exists(tmp_path):
    template = files("stormscale.settings").joinpath("template.toml").read_text()
    (path := tmp_path / "pipeline.toml").write_text(re.sub(r"(?m)^# (?=\w+ = |\[)", "", template))
    pipeline = load_pipeline(path)
    assert (pipeline.storms.gate_storms, pipeline.benchmark.horizons) == (3, 6)


def test_the_files_of_hazard_are_read(tmp_path):
    (tmp_path / "sites.csv").write_text("point,lat,lon,terrain\nmast,25,121,forest\n")
    pipeline = tmp_path / "pipeline.toml"
    pipeline.write_text('workspace = "out"\n[hazard]\ntracks = "absent.csv"\npoints = "sites.csv"\n')
    terrain, tracks = stormscale.check(pipeline).problems
    assert "forest" in terrain
    assert "absent.csv" in tracks
