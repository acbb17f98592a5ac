"""How much training `field` gets. `check` asks too, so this imports no torch."""

from math import prod, sqrt

from stormscale.settings.surrogate import Surrogate

# A step learns from every pair of so many hours and cells.
BATCH_HOURS, BATCH_CELLS = 64, 48
# By default a member sees each hour of each node this often, in a number of steps within these limits.
# Where storms run free, much of their detail is chance, and further passes would only learn that.
PASSES, FREE_PASSES, STEPS = 3.3, 1.0, (1000, 5000)
# No more cells than this get a description of their own, as each would seldom be drawn.
MOST_NODES = 4096
# Of a member's steps.
TRIAL_SHARE, DISTILLATION_SHARE = 0.16, 0.75
STEP_SECONDS = 0.012


def nodes(shape: tuple[int, ...]) -> tuple[int, ...]:
    shrinking = max(sqrt(prod(shape) / MOST_NODES), 1)
    return tuple(max(int(size / shrinking), 2) for size in shape)


def member_steps(settings: Surrogate, shape: tuple[int, ...], hours: int, *, own_storms: bool) -> int:
    wanted = (
        (FREE_PASSES if own_storms else PASSES) * hours * prod(nodes(shape)) // (BATCH_HOURS * BATCH_CELLS)
    )
    return settings.steps or min(max(int(wanted), STEPS[0]), STEPS[1])


def processor_seconds(settings: Surrogate, shape: tuple[int, ...], hours: int) -> float:
    """About half of the trials' steps are run, and distilling also asks each member."""
    members = (
        settings.members * (1 + DISTILLATION_SHARE / 10)
        + DISTILLATION_SHARE
        + settings.trials * TRIAL_SHARE / 2
    )
    return members * member_steps(settings, shape, hours, own_storms=False) * STEP_SECONDS
