"""A search as a Ray Tune experiment."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import BasicVariantGenerator

from stormscale import storage
from stormscale.cluster.experiments import Experiment, Trial
from stormscale.cluster.failures import RETRIES, raise_if_failed
from stormscale.cluster.resources import resources_for
from stormscale.cluster.tasks import Task, report
from stormscale.cluster.worker import execute
from stormscale.settings.surrogate import SearchSpace

log = logging.getLogger(__name__)

CHECKPOINT = "training.pt"
REPORTED = "step", "validation_", "rmse"  # Tune adds many of its own.
HALVING = 3  # One trial in so many goes on at each rung.


def run_experiment(
    experiment: Experiment, advance: Callable[[], None], workers: int | None
) -> list[dict[str, Any]]:
    """Each trial's config and last measures. An experiment that was begun in its folder goes on."""
    folder, _, name = experiment.url.removeprefix("s3://").rpartition("/")
    remote = storage.is_remote(experiment.url)
    filesystem = PyFileSystem(FSSpecHandler(storage.filesystem(experiment.url))) if remote else None
    trainable = tune.with_parameters(_trainable, task=experiment.trial)
    trainable.__name__ = experiment.trial.name.replace(" ", "-")  # The dashboard shows it.
    trainable = tune.with_resources(trainable, resources_for([experiment.trial])[0])
    _Progress.advance = advance
    tuner = _restored(f"{folder}/{name}", trainable, filesystem) or tune.Tuner(
        trainable,
        param_space=_param_space(experiment.space),
        tune_config=_tune_config(experiment.space, workers),
        run_config=tune.RunConfig(
            name=name,
            storage_path=folder,
            storage_filesystem=filesystem,
            failure_config=tune.FailureConfig(max_failures=RETRIES["max_retries"]),
            callbacks=[_Progress()],
            verbose=0,
        ),
    )
    results: Any = tuner.fit()
    raise_if_failed(results)
    return [
        result.config | {key: value for key, value in result.metrics.items() if key.startswith(REPORTED)}
        for result in results
    ]


def _restored(path: str, trainable: Any, filesystem: Any) -> tune.Tuner | None:
    if not tune.Tuner.can_restore(path, filesystem):
        return None
    try:
        tuner = tune.Tuner.restore(path, trainable, restart_errored=True, storage_filesystem=filesystem)
    except Exception as error:  # Tune's state may be half written, or from another version of Ray.
        log.info("The search in %s starts again, as it cannot be resumed: %s", path, error)
        return None
    log.info("Resuming the search in %s", path)
    return tuner


def _param_space(space: SearchSpace) -> dict[str, Any]:
    grid = {name: tune.grid_search(list(values)) for name, values in space.grid.items()}
    return grid | {name: tune.loguniform(*bounds) for name, bounds in space.ranges.items()}


def _tune_config(space: SearchSpace, workers: int | None) -> tune.TuneConfig:
    scheduler = space.halving and ASHAScheduler(
        "step",
        grace_period=space.halving[0],
        max_t=space.halving[1],
        reduction_factor=HALVING,
        stop_last_trials=False,
    )
    first = [dict(space.first)] if space.first else None
    return tune.TuneConfig(
        metric="validation_rmse",
        mode="min",
        search_alg=BasicVariantGenerator(first, max_concurrent=workers or 0, random_state=1),
        scheduler=scheduler,
        num_samples=space.samples,
        reuse_actors=True,
        trial_dirname_creator=lambda trial: trial.trial_id,
    )


def _trainable(config: dict[str, Any], task: Trial) -> None:
    execute(Task(task.name, _report_all, (task, config))).unwrap()


def _report_all(task: Trial, config: dict[str, Any]) -> None:
    resumed = None
    if earlier := tune.get_checkpoint():
        with earlier.as_directory() as folder:
            resumed = Path(folder, CHECKPOINT).read_bytes()
    for measures, checkpoint in task.function(config, resumed, *task.arguments):
        report(measures["step"], measures["validation_rmse"])
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, CHECKPOINT).write_bytes(checkpoint or b"")
            tune.report(measures, checkpoint=tune.Checkpoint.from_directory(folder) if checkpoint else None)


class _Progress(tune.Callback):
    """Tune pickles its callbacks, which a progress bar cannot be, so the class holds it."""

    advance: Callable[[], None]

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        _Progress.advance()
