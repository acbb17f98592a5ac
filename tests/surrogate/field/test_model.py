from dataclasses import replace

import numpy as np
import pytest

from stormscale.features.cases import STATION_ATTRIBUTES, Case
from stormscale.surrogate.evaluation import thinned, verify, without
from stormscale.surrogate.field.model import FieldModel
from stormscale.surrogate.parametric import Parametric

SPEED = STATION_ATTRIBUTES.index("wind_speed")


def with_speeds(drivers, where, speed):
    observed = drivers.observed.copy()
    observed[..., SPEED][where] = speed
    return replace(drivers, observed=observed)


def silenced(cases):
    return [Case(thinned(case.drivers, 0), case.wind) for case in cases]


def test_it_beats_the_parametric_vortex_on_new_storms(archive, model):
    domain, training, _, test = archive
    ours, baseline = (verify(one, domain, test) for one in (model, Parametric.fit(domain, training)))
    assert ours.finite
    assert ours.rmse < 0.85 * baseline.rmse


@pytest.mark.parametrize("share", [1, 0.5, 0])
def test_the_interval_covers_nine_in_ten_where_it_was_calibrated(archive, model, share):
    domain, _, validation, _ = archive
    cases = [Case(thinned(case.drivers, share), case.wind) for case in validation]
    assert verify(model, domain, cases).coverage == pytest.approx(0.9, abs=0.02)


def test_a_later_report_changes_no_earlier_hour(archive, model):
    drivers = archive[3][0].drivers
    before, after = model.predict(drivers), model.predict(with_speeds(drivers, np.s_[20:], 25))
    for name, values in vars(before).items():
        np.testing.assert_array_equal(getattr(after, name)[:20], values[:20], err_msg=name)
    assert not np.array_equal(before.speed[20], after.speed[20])


@pytest.mark.parametrize("reading", [0, 85])
def test_a_wild_sensor_counts_about_as_little_as_a_silent_one(archive, model, reading):
    drivers = archive[3][0].drivers
    wild, silent = map(model.predict, (with_speeds(drivers, np.s_[:, 2], reading), without(drivers, [2])))
    assert np.abs(wild.speed - silent.speed).mean() < 0.1


def test_it_learns_a_stations_exposure(archive, members, model):
    domain, *splits, _ = archive

    def sheltered(case):
        halved = case.drivers.observed[:, 0, SPEED] / 2
        return Case(with_speeds(case.drivers, np.s_[:, 0], halved), case.wind)

    other = FieldModel.fit(domain, members, *(list(map(sheltered, cases)) for cases in splits))
    ratios = other.stations()["gain"] / model.stations()["gain"]
    np.testing.assert_allclose(ratios, [0.5, 1, 1, 1, 1, 1], rtol=0.02)


def test_it_trains_with_no_report_at_all_and_then_claims_no_anemometer(archive, members):
    domain, training, validation, test = archive
    model = FieldModel.fit(domain, members, silenced(training), silenced(validation))
    assert verify(model, domain, test).finite
    assert np.isnan(model.anemometer(np.array([20.0]), np.array([90.0]))).all()


def test_a_restored_model_gives_the_same_wind(archive, model):
    drivers = archive[3][0].drivers
    restored = FieldModel.restore(archive[0], model.state()).predict(drivers)
    for name, values in vars(model.predict(drivers)).items():
        np.testing.assert_array_equal(getattr(restored, name), values, err_msg=name)


def test_the_southern_hemisphere_is_the_northern_one_in_a_mirror(archive, model):
    domain, drivers = archive[0], thinned(archive[3][0].drivers, 0)
    south = replace(domain, lat=-domain.lat, stations=domain.stations.assign(lat=-domain.stations["lat"]))
    mirrored = replace(drivers, track=drivers.track.assign(lat=-drivers.track["lat"]))
    here, there = model.predict(drivers), FieldModel.restore(south, model.state()).predict(mirrored)
    np.testing.assert_allclose([there.eastward, -there.northward], [here.eastward, here.northward], atol=1e-3)
