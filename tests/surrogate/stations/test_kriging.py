from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from stormscale.surrogate.stations.kriging import Kriging

HERE = np.zeros((1, 1))


def test_a_report_fades_at_the_learned_rate_and_without_one_lasts_three_hours():
    departures = lfilter([0.05], [1, -0.9], np.random.default_rng(0).standard_normal((5000, 1)), axis=0)
    learned, once = Kriging.fit(departures, HERE, np.full(4, 0.01), 0.3), np.full((13, 1), np.nan)
    once[0] = 0.1
    field, old = (
        kriging.interpolate(once, np.arange(13), HERE, HERE)[:, 0]
        for kriging in (learned, replace(learned, fading=np.nan))
    )
    assert field / field[0] == pytest.approx(0.9 ** np.arange(13), abs=0.05)
    assert old / old[0] == pytest.approx([1, 0.8, 0.64, 0.512, *[0] * 9], abs=0.01)
