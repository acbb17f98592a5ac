"""Whether a candidate deserves to become current, from scores alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from stormscale.settings.publish import Publish


@dataclass(frozen=True)
class Duel:
    """The RMSE of the candidate and of a release, in m/s, on the gate storms that neither has seen."""

    candidate: float
    release: float


def objections(
    settings: Publish, rmse: float, coverage: float, parametric_rmse: float, duels: Mapping[str, Duel]
) -> list[str]:
    """Every reason to reject the candidate. `duels` holds the current release and the anchor, by id.

    The anchor moves only to a better release, so that losses within the margin cannot add up over time.
    """
    found = []
    if not rmse < parametric_rmse:
        found.append(
            f"its RMSE of {rmse:.2f} m/s does not beat the parametric vortex's {parametric_rmse:.2f}"
        )
    if not settings.lowest_coverage <= coverage <= settings.highest_coverage:
        found.append(
            f"its 90% interval covers {coverage:.0%}, outside {settings.lowest_coverage:.0%} to "
            f"{settings.highest_coverage:.0%}"
        )
    found += [
        f"its RMSE of {duel.candidate:.2f} m/s is more than {settings.margin:.0%} above the "
        f"{duel.release:.2f} of release {release}"
        for release, duel in duels.items()
        if not duel.candidate <= duel.release * (1 + settings.margin)
    ]
    return found


def next_anchor(candidate: str, anchor: str | None, duels: Mapping[str, Duel]) -> str:
    """The anchor stays until a published candidate does at least as well, or cannot be compared with it."""
    duel = duels.get(anchor or "")
    return anchor if anchor and duel and duel.release < duel.candidate else candidate
