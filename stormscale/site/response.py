"""What a station's anemometer reads in a given grid-scale wind."""

from dataclasses import dataclass

import numpy as np

from stormscale.geo.sphere import Field
from stormscale.site.errors import error

# The curve is straight between these grid-scale speeds, in m/s, and a constant factor beyond the last.
KNOTS_MS = np.array([0.0, 9.0, 18.0])
# Both are zero for a straight line through the origin.
BENDS = np.array([[1, 0, 0], [1, -2, 1]])
# The weights, in hours of reports, of a straight curve, an ordinary gain, and no effect of direction.
CURVE_PRIOR_HOURS, GAIN_PRIOR_HOURS, DIRECTION_PRIOR_HOURS = 100.0, 5.0, 200.0
FEWEST_HOURS = 12
# A report is left out of the fit if it misses by this many times the median miss.
WILD = 8.0
LEAST_GAIN = 0.05


@dataclass(frozen=True)
class Response:
    """reading = curve(speed) × (a + b cos θ + c sin θ), for wind from θ.

    The stations share the `curve`, which takes up a bias of the surrogate that depends on the speed.
    `deviation` is the lasting error that the station's reports leave.
    """

    curve: tuple[float, ...]
    terms: tuple[float, ...]
    deviation: float = 0.0

    def read(self, speed: Field, direction: Field) -> Field:
        return _curve(speed, self.curve) * np.maximum(_waves(direction) @ self.terms, LEAST_GAIN)


def fit_responses(speed: Field, direction: Field, observed: Field, factors: Field) -> dict[int, Response]:
    """By station, from arrays on (storm, hour, station). The fit starts from the published `factors`.

    The curve and the gains are fitted in turn, each by ridge regression.
    """
    usable = np.isfinite(speed + observed)
    usable &= usable.sum(axis=(0, 1)) >= FEWEST_HOURS
    if not usable.any():
        return {}
    station, speed, observed = np.nonzero(usable)[-1], speed[usable], observed[usable]
    waves, knots = (
        _waves(direction[usable]),
        np.column_stack([_curve(speed, one) for one in np.eye(len(KNOTS_MS))]),
    )
    hours = np.diag([GAIN_PRIOR_HOURS] + [DIRECTION_PRIOR_HOURS] * 2)
    curve, terms = KNOTS_MS, np.outer(factors, np.eye(len(hours))[0])
    for _ in range(3):
        gain = (waves * terms[station]).sum(axis=1)
        miss = abs(error(observed, np.maximum(knots @ curve * gain, 0)))
        tame = miss <= WILD * np.median(miss)
        curve = _ridge(
            (knots * gain[:, None])[tame], observed[tame], CURVE_PRIOR_HOURS * BENDS.T @ BENDS, KNOTS_MS
        )
        curve = np.maximum.accumulate(curve.clip(0))
        design, prior = (knots @ curve)[:, None] * waves, hours * np.mean((knots @ curve) ** 2)
        common = _ridge((design * factors[station, None])[tame], observed[tame], prior, np.eye(len(hours))[0])
        for one in np.unique(station):
            own = tame & (station == one)
            terms[one] = _ridge(design[own], observed[own], prior, common * factors[one])
    return {
        one: Response(tuple(curve.tolist()), tuple(terms[one].tolist()))
        for one in np.unique(station).tolist()
    }


def _ridge(design: Field, target: Field, prior: Field, start: Field) -> Field:
    return start + np.linalg.lstsq(design.T @ design + prior, design.T @ (target - design @ start))[0]


def _curve(speed: Field, values: Field | tuple[float, ...]) -> Field:
    return np.interp(speed, KNOTS_MS, values) * np.maximum(speed / KNOTS_MS[-1], 1)


def _waves(direction: Field) -> Field:
    """Where the direction is unknown, only the constant counts."""
    angle = np.radians(direction)
    return np.nan_to_num(np.stack([np.ones_like(angle), np.cos(angle), np.sin(angle)], axis=-1))
