import numpy as np

from stormscale.readers.tracks.storms import lives


def test_a_name_that_comes_back_after_centuries_is_another_storm():
    times = np.array(["1700-08-01", "1700-08-02", "2100-08-01"], "datetime64[ns]")
    assert lives(np.array(["a"] * 3), times).tolist() == [0, 0, 1]
