"""Wind speed from a network at every cell, or on a large grid at a lattice of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd

from stormscale.features.cases import Cells, Domain, Drivers
from stormscale.features.screening import Scaling, candidates, correlations, screen
from stormscale.geo.sphere import Field
from stormscale.surrogate.model import Model, Saved, State, Trainer, TrainingData, Wind
from stormscale.surrogate.models.point import sweeps
from stormscale.surrogate.models.point.budget import lattice
from stormscale.surrogate.models.point.networks import Hyperparameters, Networks
from stormscale.surrogate.models.point.samples import correlation_table, load, sample
from stormscale.surrogate.models.point.training import train_safely
from stormscale.surrogate.places import Places, wrf_at

GPU = 0.25
# The name, among those of the points, of the sweep over all of them, whose settings the grid takes.
GRID = "all points"
# Blocks are as few as fill the cores of a laptop, until they would pass this size.
FEWEST_BLOCKS, LARGEST_BLOCK = 4, 2000
NOTICES = {
    "retried": "The paper's DNN failed at {} cells, and was trained there again at a lower learning rate.",
    "no_input": "No input passes the screening at {} cells, where the paper's DNN gives the mean wind.",
}


@dataclass
class PointDnn(Model):
    """`blocks` hold the networks of the cells in `rows` and `columns`, and `points` those of stations."""

    own_storm = False
    uses_stations = needs_stations = True

    scaling: Scaling
    blocks: Sequence[Networks]
    rows: list[int]
    columns: list[int]
    points: Mapping[int, Networks]

    @classmethod
    def prepare(cls, trainer: Trainer) -> dict[str, Any]:
        """The paper's sweeps at the named points, then the grid in blocks."""
        settings = trainer.data.settings
        (samples,) = trainer.map(sample, {"samples": (settings.points,)})
        groups = {point: f"rmse_{site}" for site, point in enumerate(samples.load()[1]["points"])}
        best, curves = sweeps.sweep(
            groups | {GRID: "validation_rmse"},
            Hyperparameters(settings.epochs),
            settings.sweep_values,
            lambda parameter, space: trainer.search(parameter, sweeps.trial, (samples,), space, gpu=GPU),
        )
        rows, columns = lattice(settings, trainer.data.domain.lat.shape)
        nodes, chosen = len(rows) * len(columns), best.pop(GRID)
        count = max(FEWEST_BLOCKS, ceil(nodes / LARGEST_BLOCK))
        calls = {f"block-{block}": (samples, chosen, rows, columns, block, count) for block in range(count)}
        blocks = trainer.map(_train_block, calls, gpu=GPU)
        return {"samples": samples, "blocks": blocks, "best": list(best.values()), "curves": curves}

    @classmethod
    def fit(
        cls,
        data: TrainingData,
        samples: Saved,
        blocks: Sequence[Saved],
        best: Sequence[Hyperparameters],
        curves: pd.DataFrame,
    ) -> Self:
        """Each named point gets a network of its own, with its own best settings."""
        hours, scaling = load(samples)
        inputs, speeds, selected = (
            scaling(hours["training_inputs"]),
            hours["training_speeds"],
            screen(hours["r"]),
        )
        points = {
            station: train_safely(inputs, speeds[:, [site]], selected[[site]], best[site], data.device)[0]
            for site, station in enumerate(hours["stations"])
        }
        states = [block.load() for block in blocks]
        model = cls(
            scaling,
            [Networks.from_arrays(arrays) for arrays, _ in states],
            *lattice(data.settings, data.domain.lat.shape),
            points,
        )
        table = correlation_table(hours, data.domain.stations)
        model.tables = {"sweeps": curves, "inputs": table.assign(selected=screen(table["r"].to_numpy()))}
        counts = {notice: sum(found[name] for _, found in states) for name, notice in NOTICES.items()}
        model.notices = [notice.format(count) for notice, count in counts.items() if count]
        return model

    def predict(self, drivers: Drivers, cells: Cells) -> Wind:
        """As in the paper, there is neither direction nor interval."""
        y, x = (
            np.interp(numbers, lines, np.arange(len(lines)))
            for numbers, lines in zip(
                np.divmod(cells, self.columns[-1] + 1), (self.rows, self.columns), strict=True
            )
        )
        places, inputs = (
            Places.at((len(self.rows), len(self.columns)), x, y),
            self.scaling(candidates(drivers)),
        )
        speeds, first = [], 0
        for block in self.blocks:
            own = places.cells[(first <= places.cells) & (places.cells < first + len(block))]
            speeds += [
                block[some - first](inputs)
                for some in np.array_split(own, len(own) * len(inputs) // 2**17 + 1)
            ]
            first += len(block)
        return places.interpolate(Wind.of(np.maximum(np.hstack(speeds), 0)))

    def predict_station(self, drivers: Drivers, station: int) -> Field | None:
        networks = self.points.get(station)
        return np.maximum(networks(self.scaling(candidates(drivers)))[:, 0], 0) if networks else None

    def state(self) -> State:
        arrays = dict(vars(self.scaling))
        for kind, parts in ("block", enumerate(self.blocks)), ("point", self.points.items()):
            for index, networks in parts:
                arrays |= networks.arrays(f"{kind}{index}.")
        return arrays, {
            "blocks": len(self.blocks),
            "rows": self.rows,
            "columns": self.columns,
            "points": list(self.points),
        }

    @classmethod
    def restore(cls, domain: Domain, state: State) -> Self:
        arrays, settings = state
        rows, columns = (
            settings.get(name, list(range(size)))
            for name, size in zip(("rows", "columns"), domain.lat.shape, strict=True)
        )
        blocks = [Networks.from_arrays(arrays, f"block{index}.") for index in range(settings["blocks"])]
        points = {
            station: Networks.from_arrays(arrays, f"point{station}.")
            for station in settings.get("points", ())
        }
        return cls(Scaling(arrays["mean"], arrays["deviation"]), blocks, rows, columns, points)


def _train_block(
    data: TrainingData,
    samples: Saved,
    chosen: Hyperparameters,
    rows: list[int],
    columns: list[int],
    block: int,
    count: int,
) -> State:
    hours, scaling = load(samples)
    cells = np.array_split(np.ravel_multi_index(np.ix_(rows, columns), data.domain.lat.shape).ravel(), count)[
        block
    ]
    speeds = np.vstack([wrf_at(case, cells).speed for case in data.training])
    selected = screen(correlations(hours["training_inputs"], speeds))
    networks, retried = train_safely(scaling(hours["training_inputs"]), speeds, selected, chosen, data.device)
    return networks.arrays(), {"retried": retried, "no_input": int((~selected.any(axis=1)).sum())}
