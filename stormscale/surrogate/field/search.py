"""What is tuned, and how the budget is spent. The driver runs this, so it imports no torch."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from math import ceil

import numpy as np
import pandas as pd

# By default a member sees each hour of each cell this often, in a number of steps within these limits.
PASSES = 5
STEPS = (1000, 8000)

# A step learns from every pair of so many hours and cells.
BATCH_HOURS, BATCH_CELLS = 64, 48

# The share of a member's steps that a trial gets in each rung, and the share of trials that go on.
RUNGS = (0.08, 0.25)
KEPT = 1 / 3


@dataclass(frozen=True)
class Settings:
    """`cell_decay` is the weight decay of what the network learns of each single cell."""

    learning_rate: float = 0.01
    weight_decay: float = 0.03
    cell_decay: float = 0.3


RANGES = {"learning_rate": (0.005, 0.015), "weight_decay": (0.015, 0.06), "cell_decay": (0.1, 1.0)}


def default_steps(cell_hours: int) -> int:
    """Those of one member, which grow with the archive."""
    return int(np.clip(PASSES * cell_hours // (BATCH_HOURS * BATCH_CELLS), *STEPS))


def search(
    trials: int, steps: int, run_rung: Callable[[list[Settings], int], list[float]]
) -> tuple[Settings, pd.DataFrame]:
    """Successive halving: the best settings, and a row for each trial of each rung.

    `run_rung` trains candidates for some steps and gives their validation RMSE. Each rung ends before the
    next begins, so the choice does not depend on which trial finishes first.
    """
    alive = dict(enumerate(_candidates(trials)))
    rows = []
    for rung, share in enumerate(RUNGS):
        length = ceil(share * steps)
        errors = dict(zip(alive, run_rung(list(alive.values()), length), strict=True))
        places = 1 if rung == len(RUNGS) - 1 else ceil(KEPT * len(alive))
        kept = sorted(alive, key=errors.__getitem__)[:places]
        for trial, settings in alive.items():
            outcome = {"validation_rmse": errors[trial], "kept": trial in kept}
            rows.append({"rung": rung, "trial": trial, "steps": length} | asdict(settings) | outcome)
        alive = {trial: alive[trial] for trial in kept}
        if len(alive) == 1:
            break
    return alive[kept[0]], pd.DataFrame(rows)


def _candidates(trials: int) -> list[Settings]:
    """The defaults, then log-uniform draws from `RANGES`."""
    lowest, highest = np.log(list(RANGES.values())).T
    draws = np.exp(np.random.default_rng(0).uniform(lowest, highest, (trials - 1, len(RANGES)))).round(4)
    return [Settings(), *(Settings(**dict(zip(RANGES, draw, strict=True))) for draw in draws.tolist())]
