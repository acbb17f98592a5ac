from dataclasses import replace

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from stormscale.surrogate.models.point.descent import Stack, _tensor
from stormscale.surrogate.models.point.networks import Hyperparameters, Networks, widths
from stormscale.surrogate.models.point.training import rmse, train, train_safely

SETTINGS = Hyperparameters(epochs=15, learning_rate=0.3, depth=2)


@pytest.fixture(scope="module")
def hours():
    """Inputs, the speeds of five cells, and the inputs selected for each, of which the last has none."""
    random = np.random.default_rng(1)
    inputs = random.normal(size=(400, 9)).astype(np.float32)
    speeds = 20 + inputs[:, :1] * np.arange(1, 6) + 2 * np.abs(inputs[:, 1:2])
    selected = np.arange(9) < np.array([[9], [2], [7], [4], [0]])
    return inputs, speeds.astype(np.float32), selected


def test_width_follows_the_papers_rule():
    assert widths(np.arange(20) < np.array([[16], [14], [3], [0]])).tolist() == [8, 7, 2, 1]


def test_each_network_of_a_stack_takes_the_steps_of_scikit_learn(hours):
    inputs, speeds, selected = hours
    targets, start = speeds / 20, Networks.initial(selected, depth=3)
    stack = Stack(start, selected, "cpu")
    for _ in range(10):
        stack.step(_tensor(inputs, "cpu"), _tensor(targets, "cpu"), rate=0.05, momentum=0.6, decay=0)

    for cell in range(4):
        x, y, width = inputs[:, selected[cell]], targets[:, cell], widths(selected)[cell]
        peer = MLPRegressor(
            hidden_layer_sizes=[width] * 3,
            solver="sgd",
            alpha=0,
            batch_size=len(x),
            learning_rate_init=0.05,
            momentum=0.6,
            nesterovs_momentum=False,
        ).partial_fit(x, y)
        del peer._optimizer
        for layer, (weight, bias) in enumerate(zip(peer.coefs_, peer.intercepts_, strict=True)):
            weight[:] = start.weights[layer][cell, : weight.shape[1], : weight.shape[0]].T
            bias[:] = start.biases[layer][cell, : len(bias), 0]
        for _ in range(10):
            peer.partial_fit(x, y)
        np.testing.assert_allclose(stack.networks()(inputs)[:, cell], peer.predict(x), atol=1e-4)


def test_a_network_learns_what_a_straight_line_cannot(hours):
    inputs, speeds, selected = hours
    networks = train(inputs, speeds, selected, replace(SETTINGS, epochs=100))

    best_line = 2 * np.sqrt(1 - 2 / np.pi)
    assert rmse(networks, inputs, speeds)[0] < best_line / 3


def test_a_cell_alone_gets_the_same_network_as_in_a_stack(hours):
    inputs, speeds, selected = hours
    together = train(inputs, speeds, selected, SETTINGS)(inputs)

    for cell in range(5):
        alone = train(inputs, speeds[:, [cell]], selected[[cell]], SETTINGS)(inputs)
        np.testing.assert_allclose(alone[:, 0], together[:, cell], atol=1e-3)


def test_an_input_that_was_not_selected_has_no_effect(hours):
    inputs, speeds, selected = hours
    networks = train(inputs, speeds, selected, SETTINGS)

    changed = networks(inputs + 5 * (np.arange(9) == 5)) != networks(inputs.astype(np.float64))
    assert changed.any(axis=0).tolist() == [True, False, True, False, False]


def test_a_cell_with_no_input_gets_the_mean_wind(hours):
    inputs, speeds, selected = hours
    networks, retried = train_safely(inputs, speeds[:, 4:], selected[4:], SETTINGS)

    np.testing.assert_allclose(networks(inputs), speeds[:, 4].mean(), atol=0.2)
    assert retried == 0


def test_divergence_is_an_infinite_error_and_the_grid_recovers_from_it(hours):
    inputs, speeds, selected = hours
    reckless = replace(SETTINGS, learning_rate=8)

    assert np.isinf(rmse(train(inputs, speeds, selected, reckless), inputs, speeds)).any()
    networks, retried = train_safely(inputs, speeds, selected, reckless)
    assert retried >= 4
    assert (rmse(networks, inputs, speeds)[:4] < speeds.std(axis=0)[:4]).all()
