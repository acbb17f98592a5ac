"""The page of a small but whole run, in a browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from stormscale.settings.forecast_models import LABELS
from stormscale.settings.pipeline import load_pipeline
from stormscale.stages.chain import run_chain
from stormscale.workspace.runs import RunRecord
from tests.studies import Study

STATION = "=1+1 <b id='named'>臺北</b> `a` &amp; </script>"
RECORD = "@橋 <i id='named'>"
STORM = "2038-vine"
BENCHMARK = '[benchmark]\nrecords = "records"\nhorizons = 2\nmodels = ["persistence", "arima", "blend"]'
ROWS, COLUMNS = 20, 18
WHOLE = [[-0.5, COLUMNS - 0.5]] * 3


def small_study(folder, storms, /, **settings):
    """The runs are cut to their first day, and to the cells around the stations."""
    study = Study(folder, storms, steps=4, **settings)
    for path in folder.glob("wrf/*/*"):
        run = xr.load_dataset(path, decode_times=False)
        cells = {"south_north": slice(13, 13 + ROWS), "west_east": slice(4, 4 + COLUMNS)}
        run.isel(Time=slice(25), **cells).drop_encoding().to_netcdf(path)
    return study


@pytest.fixture(scope="module")
def report(tmp_path_factory, job_for):
    storms = ["2031-alder", "2032-elm", "2037-teak", STORM, "2038-yew"]
    splits = "validation_years = [2037]\ntest_years = [2038]"
    study = small_study(tmp_path_factory.mktemp("report"), storms, storms=splits, more=BENCHMARK)
    for path in study.pipeline, study.folder / "stations.csv":
        path.write_text(
            path.read_text().replace("Taipei", STATION).replace("sweep_values = 1", "sweep_values = 2")
        )
    (study.folder / "records").mkdir()
    shutil.move(study.folder / "record.csv", study.folder / f"records/{RECORD}.csv")
    pipeline = load_pipeline(study.pipeline)
    run_chain(pipeline, job_for(pipeline).cluster, RunRecord(pipeline="", workspace=pipeline.workspace))
    return study.workspace / "report.html"


@pytest.fixture(scope="module")
def page(report, visit):
    """The tests that share it leave the first storm shown, whole and at rest."""
    page = visit(report)
    page.wait_for_selector("#plotly:not(:empty)", state="attached")
    assert page.locator(".drawn").count() < 3
    return page


@pytest.fixture(scope="module")
def wrf(report):
    """The storm's speed on (time, y, x) by the page's label of the time, straight from its wrfout file."""
    with xr.open_dataset(next((report.parents[1] / "wrf" / STORM).iterdir()), decode_times=False) as run:
        labels = [f"{time.decode()[:16].replace('_', ' ')} UTC" for time in run.Times.to_numpy()]
        return dict(zip(labels, np.hypot(run.U10, run.V10).to_numpy(), strict=True))


def drawn(figure):
    figure.scroll_into_view_if_needed()
    expect(figure).to_contain_class("drawn", timeout=30_000)
    fits = "(plot) => Math.abs(plot.clientWidth - plot.querySelector('svg').clientWidth) < 3"
    figure.page.wait_for_function(fits, arg=figure.locator(".chart").last.element_handle())
    return figure


def trace(chart, role):
    return chart.evaluate("(plot, role) => plot.data.find((trace) => trace.meta === role)", role)


def ranges(figure):
    return figure.locator(".chart").evaluate_all(
        "(all) => all.slice(0, 3).map((map) => map.layout.xaxis.range)"
    )


def download(page, name):
    with page.expect_download() as started:
        page.locator(f"a[download='{name}.csv'][href]").click()
    return pd.read_csv(started.value.path())


def test_printing_draws_every_figure_and_names_stay_text(report, page):
    page.pdf(page_ranges="1")
    expect(page.locator(".chart:visible:not(:has(.main-svg))")).to_have_count(0)
    titles = " | ".join(page.locator("h3:visible").all_text_contents())
    for title in (
        *("Hour by hour", "Peak-wind footprint", "Where the errors are", "Storm characteristics"),
        *("WRF against the stations", "Inputs selected", "Sensitivity", "models against WRF"),
        *("with observations", "ACF and PACF", "Residuals", "Forecast against", "Error distributions"),
        *("by horizon", "across storms"),
    ):
        assert title in titles
    shown = page.locator(".legend button, .bars span, .headline, th, td, h4").all_text_contents()
    assert not {"field", "point-dnn", "blend", "wrf"} & {text.strip() for text in shown}
    terms = set(page.locator("#glossary dt").all_text_contents())
    assert {"RMSE", "WRF", "Adaptive blend", "Wind-field network"} <= terms
    assert "LSTM" not in terms
    assert str(report.parents[1]) not in download(page, "records").to_csv()
    assert page.locator("#named").count() == 0
    assert STATION in page.locator("td").all_text_contents()
    assert STATION in page.locator(".xtick text").all_text_contents()
    assert f"{RECORD}, mean wind" in page.locator("option").all_text_contents()
    assert f"'{STATION}" in set(download(page, "verification")["name"])
    assert set(download(page, "scores").record) == {f"'{RECORD}"}


def test_a_study_of_tracks_alone_has_maps_and_says_what_its_score_rests_on(tmp_path, job_for, visit):
    pipeline = load_pipeline(small_study(tmp_path, ["2031-alder", "2032-elm"]).pipeline)
    surrogate = pipeline.surrogate.model_copy(update={"points": ()})
    pipeline = pipeline.model_copy(update={"stations": None, "observations": (), "surrogate": surrogate})
    run_chain(pipeline, job_for(pipeline).cluster, RunRecord(pipeline="", workspace=pipeline.workspace))
    page = visit(tmp_path / "workspace/report.html")
    expect(page.locator(".answer")).to_contain_text("1 validation storm that served to tune")
    expect(drawn(page.locator("figure.storm")).locator("output")).to_contain_text("2032-08")


def test_the_first_screen_answers_with_the_scores_of_the_tables(page):
    page.evaluate("scrollTo(0, 0)")
    surrogate, *_, forecast = cards = page.locator(".answer").all()
    for card in cards:
        expect(card.locator(".bars")).to_be_in_viewport(ratio=1)
    scores = download(page, "surrogate_scores").query("main").set_index(["split", "model"])
    expect(surrogate.locator(".headline")).to_contain_text(f"{scores.rmse['test', 'field']:.2f} m/s")
    expect(surrogate).to_contain_text("2 test storms")
    expect(surrogate.locator(".verdict")).to_contain_text("Only with care. It was scored on only 2 storms.")
    errors = download(page, "scores").groupby("model").mae.prod()
    expect(forecast.locator(".headline")).to_contain_text(LABELS[errors.idxmin()][0])


def test_the_slider_shows_the_wind_of_its_hour_and_the_maps_zoom_together(page, wrf):
    figure = drawn(page.locator("figure.storm").first)
    for hour, label in (0, "2038-07-11 15:00 UTC"), (20, "2038-07-12 11:00 UTC"):
        figure.get_by_label("Time").fill(str(hour))
        expect(figure.locator("output")).to_have_text(label)
        truth, field, difference = (
            trace(chart, "values")["z"] for chart in figure.locator(".chart").all()[:3]
        )
        np.testing.assert_allclose(truth, wrf[label], atol=0.051)
        np.testing.assert_allclose(difference, np.subtract(field, truth))
    area = figure.locator(".nsewdrag").first
    area.drag_to(area, source_position={"x": 50, "y": 50}, target_position={"x": 150, "y": 150}, force=True)
    (west, east), *others = ranges(figure)
    assert east - west < COLUMNS / 2
    np.testing.assert_allclose(others, [[west, east]] * 2)
    figure.locator(".nsewdrag").nth(1).dblclick(force=True)
    np.testing.assert_allclose(ranges(figure), WHOLE)
    figure.get_by_text("Play").click()
    expect(figure.locator("output")).not_to_have_text(label)
    figure.get_by_text("Pause").click()


@pytest.mark.parametrize("phone", [False, True])
def test_a_click_shows_that_cells_series_with_its_interval(report, visit, page, wrf, phone):
    page = visit(report, 390, has_touch=True, is_mobile=True) if phone else page
    figure = drawn(page.locator("figure.storm").first)
    if phone:
        figure.get_by_label("Surrogate").tap()
    figure.locator(".clock").evaluate("(clock) => { clock.scrollIntoView(); scrollBy(0, -50); }")
    area, series = figure.locator(".nsewdrag").nth(1), figure.locator(".chart").nth(3)
    expect(series).to_be_in_viewport(ratio=1)
    assert figure.get_by_label("Time").bounding_box()["width"] > 300
    station = figure.locator(".chart").nth(1).locator(".trace:has(.point + .point) .point").last
    box, mark = area.bounding_box(), station.bounding_box()
    place = mark["x"] + mark["width"] + 4, mark["y"] + mark["height"] / 2  # Just beside a station.
    x = int(COLUMNS * (int(place[0]) - box["x"]) / box["width"])
    y = int(ROWS * (1 - (int(place[1]) - box["y"]) / box["height"]))
    before = figure.locator("h4").nth(3).inner_text()
    (page.touchscreen.tap if phone else page.mouse.click)(*map(int, place))
    expect(figure.locator("h4").nth(3)).not_to_have_text(before)
    truth = pd.Series({label: speed[y, x] for label, speed in wrf.items()})[3:]
    np.testing.assert_allclose(trace(series, "wrf")["y"], truth, atol=0.051)
    span = pd.DatetimeIndex(series.evaluate("(plot) => plot.layout.xaxis.range")).round("h")
    assert list(span.strftime("%Y-%m-%d %H:%M UTC")) == list(truth.index[[0, -1]])
    assert area.bounding_box()["width"] == box["width"]
    np.testing.assert_allclose(ranges(figure), WHOLE)
    figure.get_by_role("button", name="Peak").click()
    assert truth[figure.locator("output").inner_text()] == pytest.approx(truth.max(), abs=0.1)
    lower, upper = np.split(np.array(trace(series, "interval")["y"]), 2)
    assert (lower <= trace(series, "model")["y"]).all()
    assert (upper[::-1] >= trace(series, "model")["y"]).all()
    assert (upper[::-1] > lower).all()
    series.hover()
    expect(series.locator(".hoverlayer")).to_contain_text(re.compile(r"interval : [\d.]+ to [\d.]+"))
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_menus_change_the_storm_and_legends_show_a_model(page):
    page.locator("#maps select").select_option("2038-yew")
    expect(drawn(page.locator("figure.storm:visible")).locator("output")).to_contain_text("2038-09-2")
    page.locator("#maps select").select_option(STORM)
    page.locator("select[name=Horizon]:visible").select_option(index=1)
    page.locator("select[name=Series]").select_option(index=1)
    expect(page.locator("select[name=Horizon]:visible")).to_have_value(re.compile("2 steps"))
    figure = drawn(page.locator("figure:visible", has_text="Forecast against measurement"))
    lines = figure.locator(".scatterlayer .trace").count()
    figure.get_by_role("button", name="persistence").click()
    expect(figure.locator(".scatterlayer .trace")).to_have_count(lines + 1)
