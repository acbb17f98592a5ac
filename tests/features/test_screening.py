import numpy as np
import pandas as pd
import pytest

from stormscale.features.cases import STATION_ATTRIBUTES, STORM_ATTRIBUTES, Drivers
from stormscale.features.screening import Scaling, candidate_names, candidates, correlations, screen


def test_direction_enters_as_sine_and_cosine_beside_the_storms_own_hours():
    life = pd.date_range("2030-08-01", periods=4, freq="h")
    track = pd.DataFrame(np.arange(24.0).reshape(4, 6), life, STORM_ATTRIBUTES)
    observed = np.full((2, 2, len(STATION_ATTRIBUTES)), np.nan, np.float32)
    observed[:, 1, STATION_ATTRIBUTES.index("wind_from_direction")] = 30, 270
    observed[:, 1, STATION_ATTRIBUTES.index("precipitation_amount")] = 7
    names = pd.MultiIndex.from_frame(candidate_names(["a", "b"]))

    inputs = pd.DataFrame(candidates(Drivers("2030-a", life[[1, 3]], track, observed)), columns=names)

    assert list(inputs["storm", "pressure_hpa"]) == [6, 18]
    assert list(inputs["b", "wind_direction_sine"]) == pytest.approx([0.5, -1])
    assert list(inputs["b", "wind_direction_cosine"]) == pytest.approx([0.75**0.5, 0], abs=1e-6)
    assert list(inputs["b", "precipitation_amount"]) == [7, 7]
    assert inputs["a"].isna().all(axis=None)


def test_a_missing_input_becomes_its_training_mean():
    scaling = Scaling.of(np.array([[1, np.nan, 5], [5, np.nan, 5], [np.nan, np.nan, 5]], np.float32))

    assert scaling(np.array([[np.nan] * 3, [7, np.nan, 5]], np.float32)).tolist() == [[0, 0, 0], [2, 0, 0]]


def test_correlations_are_those_of_pandas_over_the_hours_present():
    random = np.random.default_rng(0)
    targets = random.normal(size=(200, 3)).astype(np.float32)
    inputs = 1000 + targets[:, [0, 1, 2, 0]] + random.normal(size=(200, 4)).astype(np.float32)
    inputs[random.random(inputs.shape) < 0.3] = np.nan

    expected = pd.DataFrame(np.hstack([targets, inputs])).corr().to_numpy()[:3, 3:]

    np.testing.assert_allclose(correlations(inputs, targets), expected, atol=1e-9)


def test_screening_drops_weak_constant_and_rarely_reported_inputs():
    target = np.arange(100, dtype=np.float32)
    rare = np.where(target < 10, target, np.nan)
    inputs = np.column_stack([-target, target % 2, np.full(100, 0.1), rare]).astype(np.float32)

    assert screen(correlations(inputs, target[:, None])).tolist() == [[True, False, False, False]]
    assert screen(np.array([0.3, -0.3, 0.299])).tolist() == [True, True, False]
