from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from stormscale.features.cases import STATION_ATTRIBUTES, Case
from stormscale.surrogate.evaluation.scores import measures, totals
from stormscale.surrogate.model import TrainingData
from stormscale.surrogate.models.field.model import FieldModel
from stormscale.surrogate.models.parametric.model import Parametric
from stormscale.surrogate.places import wrf_at
from stormscale.surrogate.stations.readings import Readings, thinned

SPEED = STATION_ATTRIBUTES.index("wind_speed")
CELLS = np.arange(0, 1890, 2)


def verify(model, domain, cases):
    sums = (
        totals(model.predict(case.drivers, CELLS), wrf_at(case, CELLS), domain.land.flat[CELLS])
        for case in cases
    )
    return SimpleNamespace(**measures(pd.DataFrame(sums).sum()))


def with_speeds(drivers, where, speed):
    observed = drivers.observed.copy()
    observed[..., SPEED][where] = speed
    return replace(drivers, observed=observed)


def silenced(cases):
    return [Case(thinned(case.drivers, 0), case.wind) for case in cases]


def test_it_beats_the_parametric_vortex_on_new_storms(archive, model):
    domain, training, _, test = archive
    ours, baseline = (
        verify(one, domain, test) for one in (model, Parametric.fit(TrainingData(domain, training, [])))
    )
    assert ours.finite == 1
    assert ours.rmse < 0.85 * baseline.rmse


@pytest.mark.parametrize("share", [1, 0.5, 0])
def test_the_interval_covers_nine_in_ten_where_it_was_calibrated(archive, model, share):
    domain, _, validation, _ = archive
    cases = [Case(thinned(case.drivers, share), case.wind) for case in validation]
    assert verify(model, domain, cases).coverage == pytest.approx(0.9, abs=0.02)


def test_a_later_report_changes_no_earlier_hour(archive, model):
    drivers = archive[3][0].drivers
    before, after = model.predict(drivers, CELLS), model.predict(with_speeds(drivers, np.s_[20:], 25), CELLS)
    for name, values in vars(before).items():
        np.testing.assert_array_equal(getattr(after, name)[:20], values[:20], err_msg=name)
    assert not np.array_equal(before.speed[20], after.speed[20])


@pytest.mark.parametrize("reading", [0, 85])
def test_a_wild_sensor_counts_about_as_little_as_a_silent_one(archive, model, reading):
    drivers = archive[3][0].drivers
    wild, silent = (
        model.predict(one, CELLS)
        for one in (with_speeds(drivers, np.s_[:, 2], reading), drivers.without([2]))
    )
    assert np.abs(wild.speed - silent.speed).mean() < 0.1


def test_it_learns_a_stations_exposure(archive, fit, model):
    domain, *splits, _ = archive

    def sheltered(case):
        halved = case.drivers.observed[:, 0, SPEED] / 2
        return Case(with_speeds(case.drivers, np.s_[:, 0], halved), case.wind)

    other = fit(domain, *(list(map(sheltered, cases)) for cases in splits))
    ratios = other.stations()["gain"] / model.stations()["gain"]
    np.testing.assert_allclose(ratios, [0.5, 1, 1, 1, 1, 1], rtol=0.02)


def test_it_trains_with_no_report_at_all_and_then_claims_no_anemometer(archive, fit):
    domain, training, validation, test = archive
    model = fit(domain, silenced(training), silenced(validation))
    assert verify(model, domain, test).finite == 1
    assert np.isnan(model.anemometer(Readings(np.array([20.0]), np.array([90.0])))).all()


def test_a_restored_model_gives_the_same_wind(archive, model):
    drivers = archive[3][0].drivers
    restored = FieldModel.restore(archive[0], model.state()).predict(drivers, CELLS)
    for name, values in vars(model.predict(drivers, CELLS)).items():
        np.testing.assert_array_equal(getattr(restored, name), values, err_msg=name)


def test_the_southern_hemisphere_is_the_northern_one_in_a_mirror(archive, model):
    domain, drivers = archive[0], thinned(archive[3][0].drivers, 0)
    south = replace(domain, lat=-domain.lat, stations=domain.stations.assign(lat=-domain.stations["lat"]))
    mirrored = replace(drivers, track=drivers.track.assign(lat=-drivers.track["lat"]))
    here, there = (
        model.predict(drivers, CELLS),
        FieldModel.restore(south, model.state()).predict(mirrored, CELLS),
    )
    np.testing.assert_allclose([there.eastward, -there.northward], [here.eastward, here.northward], atol=1e-3)


def test_a_cells_wind_does_not_depend_on_which_others_are_asked_for(archive, model):
    drivers = archive[3][0].drivers
    few, many = model.predict(drivers, CELLS[[700, 3]]), model.predict(drivers, CELLS)
    np.testing.assert_allclose(list(vars(few).values()), list(vars(many[:, [700, 3]]).values()), atol=1e-3)


def test_stations_are_compared_with_the_best_track_and_not_with_the_runs_own_storm(archive, fit, model):
    domain, training, validation, _ = archive

    def strayed(case):
        own = case.drivers.track.assign(lat=case.drivers.track["lat"] + 3)
        return Case(replace(case.drivers, track=own), case.wind, case.drivers.track)

    other = fit(domain, list(map(strayed, training)), list(map(strayed, validation)))
    np.testing.assert_allclose(other.stations()["gain"], model.stations()["gain"])
