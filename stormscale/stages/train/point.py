"""Training `point-dnn`: the paper's sweeps at the named points on Ray Tune, then the grid in blocks."""

from typing import Any

from stormscale.settings.surrogate import Surrogate
from stormscale.stages.job import Job, Step
from stormscale.stages.train.corpus import Corpus
from stormscale.workspace.results import Result

GPU = 0.25

# The name, among those of the points, of the sweep over all of them, whose settings the grid takes.
GRID = "all points"

# Blocks are whole rows, and as few as fill the cores of a laptop, until they would pass this size.
FEWEST_BLOCKS, MOST_CELLS = 4, 2000


def make(job: Job, corpus: Corpus, section: Surrogate) -> Result:
    key = corpus.key("point-dnn", section.points, section.epochs, section.sweep_values)
    if result := job.find(key):
        return result
    from stormscale.stages.train import point_tasks as tasks
    from stormscale.surrogate.point.sweeps import Settings, sweep

    step = Step(corpus.key("point-dnn-samples", section.points), tasks.sample, (corpus, section.points))
    (samples,) = job.make("point-dnn, inputs", [step], job.cluster.compute)

    def run_trials(parameter: str, trials: list[list[Settings]]) -> list[Any]:
        names = (f"point-dnn-{parameter}-{getattr(trial[0], parameter)}" for trial in trials)
        steps = [
            Step(corpus.key(name, samples.key, trial), tasks.trial, (samples, trial), GPU)
            for name, trial in zip(names, trials, strict=True)
        ]
        results = job.make(f"point-dnn, {parameter.replace('_', ' ')}", steps, job.cluster.tune)
        return [result.read_arrays("errors.safetensors")["rmse"] for result in results]

    groups = {point: [site] for site, point in enumerate(samples.summary["points"])}
    groups[GRID] = list(range(samples.summary["sites"]))
    best, curves = sweep(groups, Settings(section.epochs), section.sweep_values, run_trials)
    settings = best.pop(GRID)
    steps = [
        Step(
            corpus.key(f"point-dnn-rows-{rows.start}", settings, rows.stop),
            tasks.train_block,
            (corpus, samples, rows, settings),
            GPU,
        )
        for rows in blocks(*samples.summary["shape"])
    ]
    parts = job.make("point-dnn, grid", steps, job.cluster.map)
    step = Step(key, tasks.assemble, (corpus, samples, parts, list(best.values()), curves), GPU)
    return job.make("point-dnn, named points", [step], job.cluster.map)[0]


def blocks(rows: int, columns: int) -> list[slice]:
    count = min(rows, max(FEWEST_BLOCKS, -(-rows * columns // MOST_CELLS)))
    return [slice(rows * block // count, rows * (block + 1) // count) for block in range(count)]
