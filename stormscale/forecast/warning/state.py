"""When a warning is raised, and when it is lifted."""

from math import ceil, isnan

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.warning.sensor import SAME

RAISE_AT, LIFT_BELOW = 0.3, 0.1  # Well under a half, since a miss costs more than a false alarm.
HOLD_MINUTES, FEWEST_HOLD_STEPS = 15, 3


def hold_steps(step_minutes: float) -> int:
    return max(ceil(HOLD_MINUTES / step_minutes), FEWEST_HOLD_STEPS)


class Alarm:
    """The warning for one threshold.

    It is raised when the wind reaches the threshold, or the probability that it will reaches `RAISE_AT`. It
    is lifted after an unbroken quiet spell. A gap breaks the spell and a repeated value does not end it, so
    that a sensor which has died lifts no warning, even before it is known to be stuck.
    """

    def __init__(self, threshold: float, step_minutes: float) -> None:
        self.threshold, self.hold = threshold, hold_steps(step_minutes)
        self.in_force, self.quiet, self.last = False, 0, np.nan

    def extend(self, values: Array, probabilities: Array) -> NDArray[np.bool_]:
        """Whether the warning is in force after each step. The probability is NaN where there is none."""
        states = []
        for value, probability in zip(values.tolist(), probabilities.tolist(), strict=True):
            danger = value >= self.threshold or probability >= RAISE_AT
            self.quiet = 0 if danger or isnan(probability) or probability >= LIFT_BELOW else self.quiet + 1
            passed = self.quiet >= self.hold and abs(value - self.last) >= SAME
            self.in_force, self.last = danger or (self.in_force and not passed), value
            states.append(self.in_force)
        return np.array(states, dtype=bool)
