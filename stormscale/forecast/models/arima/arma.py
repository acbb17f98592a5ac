"""The exact Gaussian likelihood of an ARMA process, and its forecasts, in time linear in the series.

Write the series as w = θ(B) z, where φ(B) z = e is a pure autoregression. The shocks e are then linear in
the few values of z before the series starts, and these can be integrated out (Ljung and Box, Biometrika
1979). That gives what a Kalman filter gives, for the price of one pass of a linear filter.

The parameters are angles whose sines are the reflection coefficients of φ (the first p) and of θ. So every
parameter vector is a stationary, invertible model, and a unit root of θ lies at a finite angle.
"""

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.models.vectors import add_multiple, compiled, dot


@compiled
def polynomial(angles: Array, order: int) -> Array:
    """The coefficients of 1 + c₁B + c₂B² + …, by Levinson's recursion, padded with zeros for `order` lags."""
    coefficients = np.zeros(2 * order + 2)
    coefficients[0] = 1.0
    for degree in range(1, len(angles) + 1):
        reflection = np.sin(angles[degree - 1])
        for lag in range(degree // 2 + 1):
            low, high = coefficients[lag], coefficients[degree - lag]
            coefficients[lag], coefficients[degree - lag] = low + reflection * high, high + reflection * low
    return coefficients


@compiled
def _shocks(series: Array, ar: Array, ma: Array, p: int, q: int) -> Array:
    """φ(B) / θ(B) applied to a series that was zero before it started."""
    padded = np.zeros(q + len(series))
    shocks = padded[q:]
    for lag in range(p + 1):
        add_multiple(shocks[lag:], ar[lag], series)
    newest = 0.0
    for step in range(len(series)):  # Unsigned indices spare a test for negative ones.
        shock = shocks[step]
        for older in range(q - 1):
            shock -= ma[np.uint64(q - older)] * padded[np.uint64(step + older)]
        shocks[step] = newest = shock - ma[1] * newest
    return shocks


@compiled
def _impulse_response(ma: Array, q: int, length: int) -> Array:
    """The weights of 1 / θ(B), as far as they matter."""
    weights = np.empty(length)
    for step in range(length):
        weight, size = 0.0 if step else 1.0, 0.0
        for lag in range(1, min(q, step) + 1):
            earlier = weights[np.uint64(step - lag)]
            weight, size = weight - ma[lag] * earlier, size + abs(earlier)
        weights[step] = weight
        if step and size < 1e-9:
            return weights[:step]
    return weights


@compiled
def _normal_equations(series: Array, ar: Array, ma: Array, p: int, q: int) -> Array:
    """The sum of squared shocks, as the matrix of a quadratic form in (the earlier values of z, 1)."""
    order = max(p, q)
    shocks = _shocks(series, ar, ma, p, q)
    weights = _impulse_response(ma, q, len(series))
    # An earlier value of z disturbs the first `order` steps by `push`, and 1 / θ(B) carries that on.
    push, carried = np.zeros((order, order)), np.zeros((order, order))
    form = np.zeros((order + 1, order + 1))
    for i in range(order):
        for j in range(order):
            for k in range(min(i, j) + 1):
                form[i, j] += ar[i - k] * ar[j - k] - ar[order - i + k] * ar[order - j + k]
                push[i, j] += ma[k] * ar[i + j + 1 - k] - ar[k] * ma[i + j + 1 - k]
    for i in range(min(order, len(series))):
        cross = dot(weights, shocks[i:])
        for j in range(i + 1):
            overlap = dot(weights[: len(series) - i], weights[i - j :])
            for k in range(order):
                carried[k, i] += overlap * push[k, j]
                carried[k, j] += overlap * push[k, i] * (i != j)
        for k in range(order):
            form[order, k] += cross * push[k, i]
    for i in range(order):
        for j in range(i + 1):
            form[i, j] += dot(push[i], carried[j])
    form[order, order] = dot(shocks, shocks)
    return form


@compiled
def _eliminate(form: Array) -> None:
    """Cholesky's factor of the lower triangle, in place. The last pivot, the least sum, is left unrooted."""
    for i in range(len(form)):
        for j in range(i + 1):
            rest = form[i, j] - dot(form[i][:j], form[j])
            form[i, j] = rest / form[j, j] if j < i else np.sqrt(rest) if i < len(form) - 1 else rest


@compiled
def negative_log_likelihood(angles: Array, p: int, series: Array, edges: NDArray[np.intp]) -> float:
    """Minus the log-likelihood at the best variance. Each row of `edges` bounds an independent stretch."""
    q = len(angles) - p
    ar, ma = polynomial(angles[:p], max(p, q)), polynomial(angles[p:], max(p, q))
    prior = 0.0
    for lag in range(p):
        prior -= (lag + 1) * np.log(abs(np.cos(angles[lag])))
    count, squares, determinants = 0, 1e-300, 0.0
    for stretch in range(len(edges)):
        values = series[edges[stretch, 0] : edges[stretch, 1]]
        form = _normal_equations(values, ar, ma, p, q)
        _eliminate(form)
        count, squares, determinants = count + len(values), squares + form[-1, -1], determinants + prior
        for i in range(len(form) - 1):
            determinants += np.log(form[i, i])
    return count / 2 * (np.log(2 * np.pi * squares / count) + 1) + determinants


@compiled
def gradient(angles: Array, value: float, p: int, series: Array, edges: NDArray[np.intp]) -> Array:
    """The gradient of `negative_log_likelihood`, which is `value` at `angles`, by forward differences."""
    slopes = np.zeros(len(angles))
    for index in range(len(angles)):
        angle = angles[index]
        angles[index] += 1e-7
        slopes[index] = (negative_log_likelihood(angles, p, series, edges) - value) / 1e-7
        angles[index] = angle
    return slopes


@compiled
def extend(angles: Array, p: int, series: Array, horizons: int) -> Array:
    """The expected next values of an unbroken series."""
    q = len(angles) - p
    order = max(p, q)
    ar, ma = polynomial(angles[:p], order), polynomial(angles[p:], order)
    form = _normal_equations(series, ar, ma, p, q)
    _eliminate(form)
    z, ahead = np.zeros(order + len(series) + horizons), np.zeros(horizons)
    for i in range(order - 1, -1, -1):
        rest = form[order, i]
        for j in range(i + 1, order):
            rest += form[j, i] * z[order - 1 - j]
        z[order - 1 - i] = -rest / form[i, i]
    for step in range(len(series) + horizons):
        moving, regressed = 0.0, 0.0
        for lag in range(1, order + 1):
            earlier = z[order + step - lag]
            moving, regressed = moving + ma[lag] * earlier, regressed - ar[lag] * earlier
        if step < len(series):
            z[order + step] = series[step] - moving
        else:
            z[order + step], ahead[step - len(series)] = regressed, regressed + moving
    return ahead
