from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stormscale.features.cases import STATION_ATTRIBUTES, Case
from stormscale.geo.sphere import distance_km
from stormscale.surrogate.evaluation import withheld
from stormscale.surrogate.model import TrainingData
from stormscale.surrogate.models.parametric.model import Parametric

SPEED = STATION_ATTRIBUTES.index("wind_speed")


def estimate(domain, fit, training, validation, test):
    models = {
        "field": fit(domain, training, validation),
        "parametric": Parametric.fit(TrainingData(domain, training, [])),
    }
    return withheld.estimates(domain, models, training, validation, test)


def scaled(cases, station, factor):
    for case in cases:
        observed = case.drivers.observed.copy()
        observed[:, station, SPEED] *= factor
        yield Case(replace(case.drivers, observed=observed), case.wind)


@pytest.fixture(scope="module")
def table(archive, fit):
    return estimate(archive[0], fit, *archive[1:])


def test_a_withheld_station_has_no_say_in_its_own_estimate(archive, fit, table):
    domain, *splits = archive
    changed = estimate(domain, fit, *(list(scaled(cases, 0, 1.7)) for cases in splits))
    own = f"station == '{domain.stations['station'].iloc[0]}' and gain in ['none', 'typical']"
    np.testing.assert_array_equal(changed.query(own)["estimate"], table.query(own)["estimate"])


def test_no_estimate_of_a_validation_storm_rests_on_a_test_storm(archive, fit, table):
    *others, test = archive[1:]
    changed = estimate(archive[0], fit, *others, list(scaled(test, slice(None), 2)))
    pd.testing.assert_frame_equal(*(one.query("split == 'validation'") for one in (changed, table)))


def test_inverse_distance_weights_the_other_stations_by_its_square(archive, table):
    stations, drivers = archive[0].stations, archive[3][0].drivers
    hour = np.isfinite(drivers.observed[..., SPEED]).all(axis=1).argmax()
    here, others = stations.iloc[0], stations.iloc[1:]
    weights = distance_km(here.lat, here.lon, others.lat, others.lon) ** -2
    rows = table.set_index(["model", "stations", "gain", "station", "time"])["estimate"].sort_index()
    found = rows["inverse-distance", "all", "none", here.station, drivers.times[hour]]
    assert found == pytest.approx(np.average(drivers.observed[hour, 1:, SPEED], weights=weights), rel=1e-5)


def test_r_is_the_mean_over_stations_and_rmse_pools_them(table):
    rows = table.query("split == 'test' and model == 'field' and stations == 'all' and gain == 'own'")
    (score,) = withheld.scores(rows).itertuples()
    by_station = [one["observed"].corr(one["estimate"]) for _, one in rows.groupby("station")]
    assert score.r == pytest.approx(np.mean(by_station), abs=1e-5)
    assert score.rmse == pytest.approx(((rows["observed"] - rows["estimate"]) ** 2).mean() ** 0.5, rel=1e-5)
    assert score.coverage == pytest.approx(rows["observed"].between(rows["lower"], rows["upper"]).mean())
