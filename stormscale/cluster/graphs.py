"""Dask on this machine."""

from collections.abc import Callable, Sequence

from stormscale.cluster.tasks import T, Task


def compute_here(tasks: Sequence[Task[T]], advance: Callable[[], None], *, processes: bool) -> list[T]:
    """Run tasks on all cores, in threads or in processes."""
    import dask.multiprocessing
    import dask.threaded
    from dask.callbacks import Callback

    graph = {(task.name, index): (task,) for index, task in enumerate(tasks)}
    get = dask.multiprocessing.get if processes else dask.threaded.get
    with Callback(posttask=lambda *_: advance()):
        return list(get(graph, list(graph)))
