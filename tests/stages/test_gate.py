import pytest

from stormscale.settings.publish import Publish
from stormscale.stages.gate import Comparison, next_anchor, objections


def scores(rmse, coverage=0.9, **others):
    return {"rmse": rmse, "coverage": coverage, "parametric_rmse": 3.0} | others


@pytest.mark.parametrize(
    ("rmse", "coverage", "current", "reason"),
    [
        (3.1, 0.9, 4.0, "does not beat the parametric"),
        (1.0, 0.5, 1.0, "covers 50%"),
        (1.0, 1.0, 1.0, "covers 100%"),
        (1.06, 0.9, 1.0, "more than 5% above the 1.00 of release a"),
    ],
)
def test_a_worse_or_badly_calibrated_candidate_is_refused_with_the_reason(rmse, coverage, current, reason):
    (objection,) = objections(Publish(), scores(rmse, coverage), {"a": Comparison(rmse, current)})
    assert reason in objection


def test_losses_within_the_margin_cannot_add_up():
    errors, current, anchor = {"0": 1.0}, "0", "0"
    for night in "12345":
        errors[night] = errors[current] * 1.04
        rivals = {rival: Comparison(errors[night], errors[rival]) for rival in (current, anchor)}
        if not objections(Publish(), scores(errors[night]), rivals):
            current, anchor = night, next_anchor(night, anchor, rivals)
    assert (current, anchor) == ("1", "0")


def test_a_better_candidate_becomes_the_anchor():
    assert next_anchor("new", "old", {"old": Comparison(0.9, 1.0)}) == "new"


def test_strong_peaks_that_come_out_low_are_refused_whatever_the_rmse():
    assert objections(Publish(), scores(1.0, strong_peak_bias_percent=-26), {}) == [
        "its peaks above 30 m/s are 26% too low"
    ]
    assert objections(Publish(), scores(1.0, strong_peak_bias_percent=-5), {}) == []


def test_a_model_is_not_held_to_scores_that_it_cannot_have():
    assert objections(Publish(), scores(4.0, None, parametric_rmse=None), {}) == []
