"""Dask on this machine."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from stormscale.cluster.tasks import Task

# These start threads or hold connections that a forked copy of the process would wait on for ever.
UNSAFE_TO_FORK = "numba", "ray", "s3fs", "torch"


def compute_here[T](tasks: Sequence[Task[T]], advance: Callable[[], None], *, processes: bool) -> list[T]:
    """Run tasks on all cores. `processes` are forked where that is safe, and threads stand in elsewhere.

    Fresh interpreters would take longer to start than most work takes, and would rerun the user's script.
    """
    from dask.local import get_async
    from dask.system import CPU_COUNT

    graph = {(task.name, index): (task,) for index, task in enumerate(tasks)}
    workers = min(CPU_COUNT, len(tasks))
    start = _forks if processes and workers > 1 and _can_fork() else ThreadPoolExecutor
    with start(workers) as pool:
        callbacks = [(None, None, None, lambda *_: advance(), None)]
        return list(get_async(pool.submit, workers, graph, list(graph), callbacks=callbacks, chunksize=1))


def _can_fork() -> bool:
    """Daemon threads, such as a heartbeat or a progress bar, hold nothing that a task needs."""
    is_alone = sum(not thread.daemon for thread in threading.enumerate()) == 1
    return sys.platform == "linux" and is_alone and not any(name in sys.modules for name in UNSAFE_TO_FORK)


@contextmanager
def _forks(workers: int) -> Iterator[Executor]:
    """The workers end when a pipe from this process closes, so they outlive it not even if it is killed."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    theirs, ours = os.pipe()
    pool = ProcessPoolExecutor(workers, get_context("fork"), _live_until_closed, (theirs, ours))
    try:
        yield pool
    except BrokenProcessPool:
        raise ChildProcessError("A worker was killed, perhaps for want of memory. Run again.") from None
    finally:
        os.close(ours)
        os.close(theirs)
        pool.shutdown(cancel_futures=True)


def _live_until_closed(theirs: int, ours: int) -> None:
    def wait() -> None:
        os.read(theirs, 1)
        os._exit(1)

    os.close(ours)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
