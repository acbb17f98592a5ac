import pytest

from stormscale.settings.publish import Publish
from stormscale.stages.gate import Duel, next_anchor, objections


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
    (objection,) = objections(Publish(), rmse, coverage, 3.0, {"a": Duel(rmse, current)})
    assert reason in objection


def test_losses_within_the_margin_cannot_add_up():
    errors, current, anchor = {"0": 1.0}, "0", "0"
    for night in "12345":
        errors[night] = errors[current] * 1.04
        duels = {rival: Duel(errors[night], errors[rival]) for rival in (current, anchor)}
        if not objections(Publish(), errors[night], 0.9, 3.0, duels):
            current, anchor = night, next_anchor(night, anchor, duels)
    assert (current, anchor) == ("1", "0")


def test_a_better_candidate_becomes_the_anchor():
    assert next_anchor("new", "old", {"old": Duel(0.9, 1.0)}) == "new"
