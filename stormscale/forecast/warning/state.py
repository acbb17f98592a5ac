"""When a warning is raised, and when it is lifted."""

from math import ceil, isnan

import numpy as np
from numpy.typing import NDArray

from stormscale.forecast.backtest.protocol import Array
from stormscale.forecast.warning.sensor import SAME

RAISE_AT, LIFT_BELOW = 0.3, 0.1  # Well under a half, since a miss costs more than a false alarm.
HOLD_MINUTES, FEWEST_HOLD_STEPS = 15, 3
FAR_BELOW = 0.6  # Of the threshold. Such a wind is quiet even before there is a probability.


def hold_steps(step_minutes: float) -> int:
    return max(ceil(HOLD_MINUTES / step_minutes), FEWEST_HOLD_STEPS)


class Alarm:
    """The warning for one threshold.

    It is raised when the wind reaches the threshold, or the probability that it will reaches `RAISE_AT`. It
    is lifted after an unbroken quiet spell. A gap breaks the spell and a repeated value does not end it, so
    that a sensor which has died lifts no warning, even before it is known to be stuck.

    A warning may have been in force before the record begins, and a doubtful reading may have been true. So
    it is `clear` only when enough quiet steps have followed those to have lifted a warning.
    """

    def __init__(self, threshold: float, step_minutes: float) -> None:
        self.threshold, self.hold = threshold, hold_steps(step_minutes)
        self.in_force, self.quiet, self.last = False, 0, np.nan
        self.clear, self.since_doubt = False, 0

    def extend(self, values: Array, probabilities: Array, doubts: Array | None = None) -> NDArray[np.bool_]:
        """Whether the warning is in force after each step.

        The probability is NaN where there is none. `doubts` are what the wind may have been, or NaN.
        """
        states = []
        doubts = np.full(len(values), np.nan) if doubts is None else doubts
        for value, probability, doubt in np.c_[values, probabilities, doubts].tolist():
            danger = value >= self.threshold or probability >= RAISE_AT
            quiet = not danger and probability < LIFT_BELOW
            self.quiet = self.quiet + 1 if quiet else 0
            if quiet or (isnan(probability) and value < FAR_BELOW * self.threshold):
                self.since_doubt += 1
            elif not isnan(value):
                self.since_doubt = 0
            self.clear |= self.since_doubt >= self.hold
            passed = self.quiet >= self.hold and abs(value - self.last) >= SAME
            self.in_force, self.last = danger or (self.in_force and not passed), value
            self.heed(np.nan, doubt)
            states.append(self.in_force)
        return np.array(states, dtype=bool)

    def heed(self, value: float, doubt: float) -> None:
        """Take a reading that is no step of the record."""
        if value >= self.threshold:
            self.in_force, self.quiet = True, 0
        if doubt >= self.threshold:
            self.clear, self.since_doubt, self.quiet = False, 0, 0
