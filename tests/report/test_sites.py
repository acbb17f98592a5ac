import pandas as pd

from stormscale.report.sites import reliability


def test_the_reliability_diagram_counts_what_happened_over_all_thresholds():
    peaks = pd.DataFrame(
        {"observed": [18, 22, 24, 27], "probability_20": [0.9, 0.9, 1, 1], "probability_25": 0.1}
    )
    dots, _ = reliability(peaks).traces
    assert (list(dots["x"]), list(dots["y"]), list(dots["customdata"])) == ([10, 95], [25, 75], [4, 4])
