import html

import numpy as np
import pandas as pd
import pytest

from stormscale import storage
from stormscale.settings.pipeline import Pipeline, load_pipeline
from stormscale.stages import report
from stormscale.stages.benchmark import stage as benchmark
from stormscale.stages.features import stage as features
from stormscale.stages.ingest import stage as ingest
from stormscale.stages.inputs import stage as study
from stormscale.workspace.history import History, Pointer
from stormscale.workspace.runs import RunRecord
from tests.studies import STORMS, Study


@pytest.fixture
def pipeline(example, tmp_path):
    settings = {
        "records": str(example / "anemometers/2032-elm.csv"),
        "models": ["persistence"],
        "horizons": 1,
    }
    return Pipeline(workspace=str(tmp_path), benchmark=settings, description="An <invented> study")


def page(job, studied=None, **about):
    """The text of the page, which is the benchmark's if the pipeline has one."""
    forecasts = benchmark.run(job) if job.pipeline.benchmark else None
    record = RunRecord(pipeline="", workspace=job.pipeline.workspace, **about)
    content = storage.read_bytes(report.run(job, studied, None, forecasts, record))
    return html.unescape(content.decode().partition("<script")[0])


def test_a_night_with_nothing_new_builds_nothing_and_puts_the_page_back(pipeline, job_for, place):
    pipeline = pipeline.model_copy(update={"workspace": place})
    first = page(job_for(pipeline), outcome="published")
    storage.write_bytes(f"{pipeline.workspace}/report.html", b"cut short")
    job = job_for(pipeline)
    assert page(job, outcome="unchanged") == first
    assert not job.made
    assert "An <invented> study" in first
    assert "was not beaten" in first


def test_what_is_set_aside_or_awaited_comes_before_the_answers(pipeline, job_for):
    assert "2033-ilex" not in page(job_for(pipeline))
    text = page(job_for(pipeline), set_aside={"2033-ilex": "cut short"}, waiting={"2039-ash": "arriving"})
    assert (
        text.index("2033-ilex: cut short") < text.index("2039-ash: arriving") < text.index("Which model best")
    )


def test_the_page_follows_the_standing_of_its_surrogate(pipeline, job_for):
    def decide(action, release, current):
        pointer = Pointer(action=action, release=release, reason="it errs", current=current, anchor=None)
        History.read(pipeline.workspace).append(pointer)
        return page(job_for(pipeline), candidate="new")

    decide("published", "old", "old")
    assert "release new was rejected" in (rejected := decide("rejected", "new", "old"))
    assert "it errs" in rejected
    assert "not in use" not in decide("published", "new", "new")
    assert "release new was rolled back" in (restored := decide("restored", "old", "old"))
    assert "Predictions come from release old" in restored


def test_a_study_with_no_surrogate_and_no_station_has_a_page(tmp_path, job_for):
    pipeline = load_pipeline(Study(tmp_path, STORMS[:2]).pipeline)
    job = job_for(pipeline.model_copy(update={"stations": None, "observations": ()}))
    assert "no results to show" in page(job)
    storms = study.run(job)
    text = page(job, features.run(job, storms, ingest.run(job, storms)))
    assert "2031-birch" in text
    assert "Can I trust" not in text


def test_long_records_with_gaps_stay_small_and_a_missed_peak_is_said(tmp_path, job_for):
    times = pd.date_range("2030-01-01", periods=30_000, freq="min")
    wind = 10 + np.random.default_rng(0).normal(size=len(times))
    wind[100], wind[-900:-800] = 19.4, np.nan
    pd.DataFrame({"time": times, "mean": wind.round(1)}).to_csv(tmp_path / "long.csv", index=False)
    pd.DataFrame({"time": times[:500], "mean": 5}).to_csv(tmp_path / "stuck.csv", index=False)
    settings = {"records": f"{tmp_path}/*.csv", "models": ["persistence"], "horizons": 2}
    text = page(job_for(Pipeline(workspace=f"{tmp_path}/workspace", benchmark=settings)))
    assert len(text) < 300_000
    assert "The strongest wind is 19.4 m/s, and the test span misses it" in text
    assert text.index("stuck") < text.index("Which model best")
