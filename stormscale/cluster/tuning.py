"""Sending tasks to a running Ray as the trials of a Tune experiment."""

import re
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ray import tune

from stormscale import storage
from stormscale.cluster.session import RETRIES, has_gpus
from stormscale.cluster.tasks import Task
from stormscale.cluster.worker import execute


class _Progress(tune.Callback):
    def __init__(self, advance: Callable[[], None]) -> None:
        self.advance = advance

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self.advance()

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks, and a progress bar cannot be pickled."""
        return {}


def _trial(config: dict[str, Any], tasks: Sequence[Task[Any]]) -> None:
    tune.report({"outcome": execute(tasks[config["trial"]], in_tune=True)})


def run_trials[T](
    label: str, scratch: str | None, tasks: Sequence[Task[T]], advance: Callable[[], None]
) -> list[T]:
    """Tune's own state is thrown away: trials store their results themselves, and resume from those."""
    resources = {"cpu": 1, "gpu": max(task.gpu for task in tasks) * has_gpus()}
    names = [task.name for task in tasks]
    trainable = tune.with_parameters(_trial, tasks=tasks)
    trainable.__name__ = re.sub(r"\W+", "-", label)  # The dashboard shows it.
    with _state_folder(scratch) as folder:
        results: Any = tune.Tuner(
            tune.with_resources(trainable, resources),
            param_space={"trial": tune.grid_search(range(len(tasks)))},
            tune_config=tune.TuneConfig(
                reuse_actors=True,
                trial_name_creator=lambda trial: names[trial.config["trial"]],
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=trainable.__name__,
                failure_config=tune.FailureConfig(max_failures=RETRIES["max_retries"]),
                callbacks=[_Progress(advance)],
                verbose=0,
                **folder,
            ),
        ).fit()
    if results.errors:
        raise results.errors[0]
    outcomes = {result.config["trial"]: result.metrics["outcome"] for result in results}
    return [outcomes[index].unwrap() for index in range(len(tasks))]


@contextmanager
def _state_folder(scratch: str | None) -> Iterator[dict[str, Any]]:
    """Tune insists on a folder that every node can write to."""
    from pyarrow.fs import FSSpecHandler, PyFileSystem

    url = f"{scratch or tempfile.gettempdir()}/tune-{uuid.uuid4().hex[:12]}"
    filesystem = PyFileSystem(FSSpecHandler(storage.filesystem(url))) if storage.is_remote(url) else None
    try:
        yield {"storage_path": url.removeprefix("s3://"), "storage_filesystem": filesystem}
    finally:
        with suppress(OSError):
            storage.remove(url)
