"""What a first run of a study will take. The rates were measured on an AMD EPYC with bfloat16."""

from math import prod

import pandas as pd
from dask.system import CPU_COUNT

from stormscale.settings.surrogate import Surrogate
from stormscale.stages.scoring import MOST_CELLS
from stormscale.surrogate.models import registry

# Processor seconds for a storm, a stored value, and a cell's hour that is scored.
STORM_SECONDS, VALUE_SECONDS, SCORE_SECONDS = 1.0, 6e-8, 4e-6
STARTING_SECONDS = 50  # Ray, and its workers' libraries.
PACKED_BYTES = 3  # Of a stored value.
DRIVER_GB, WORKER_GB = 1.5, 1.0


def estimate(settings: Surrogate | None, storms: pd.DataFrame, shape: tuple[int, ...], fields: int) -> str:
    """From the storms' `hours` and `split`, the grid's shape, and the number of hourly fields."""
    hours, learned = storms["hours"].sum(), storms["hours"][storms["split"] == "training"].sum()
    values = hours * prod(shape) * fields
    seconds, gigabytes = (len(storms) * STORM_SECONDS + values * VALUE_SECONDS) / CPU_COUNT, DRIVER_GB
    disk = values * PACKED_BYTES / 1e9
    if settings:
        costs = filter(None, (registry.find(name).cost for name in registry.chosen(settings)))
        scoring = hours * min(prod(shape), MOST_CELLS) * SCORE_SECONDS
        seconds += STARTING_SECONDS + (sum(cost(settings, shape, learned) for cost in costs) + scoring) / min(
            CPU_COUNT, settings.members
        )
        gigabytes, disk = (
            gigabytes + CPU_COUNT * WORKER_GB,
            disk + 0.1 + settings.all_cells * prod(shape) * 1.5e-5,
        )
    return (
        f"about {max(seconds / 60, 1):.0f} min on these {CPU_COUNT} cores, {gigabytes:.1f} GB of memory and "
        f"{max(disk, 0.1):.1f} GB of disk, without any benchmark or hazard. "
        f"Each worker fewer saves {WORKER_GB:g} GB."
    )
