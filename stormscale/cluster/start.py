"""Starting Ray on this machine, privately, or joining a cluster."""

import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from stormscale.cluster.failures import check_temporary_space, plain_failures
from stormscale.cluster.internals import environment, private_node, replaced, without_uv_hook
from stormscale.cluster.memory import ONE_HEAP
from stormscale.cluster.reaper import reaping
from stormscale.errors import InputError

log = logging.getLogger(__name__)

SETTINGS = ONE_HEAP | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_task_oom_retries": "5",  # Or a task of Dask's that is killed for memory is retried without end.
    "RAY_idle_worker_killing_time_threshold_ms": "600000",  # A new worker takes seconds to import torch.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "inf",
}


@contextmanager
def running_ray(address: str | None, workers: int | None, *, dashboard: bool) -> Iterator[None]:
    """Be connected to Ray for a while. A connection that the caller made is used and left open."""
    with ExitStack() as stack:
        stack.enter_context(environment(**SETTINGS))
        if not ray.is_initialized():
            check_temporary_space()
            stack.enter_context(_joined(address) if address else _embedded(workers, dashboard=dashboard))
            stack.enter_context(_chatter_to_a_file())
        with plain_failures():
            yield


@contextmanager
def _chatter_to_a_file() -> Iterator[None]:
    handle, path = tempfile.mkstemp(prefix="stormscale-ray-", suffix=".log")
    log.info("Ray has started; its messages go to %s", path)
    with os.fdopen(handle, "w", buffering=1) as file, redirect_stdout(file), ExitStack() as stack:
        for name in "ray", "ray.tune", "ray.train":
            stack.enter_context(replaced(logging.getLogger(name), "handlers", [logging.StreamHandler(file)]))
        yield


def _connect(address: str, **options: Any) -> Any:
    """Ray takes SIGTERM over, to print a stack and exit. The program gets its own handler back."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with without_uv_hook():
            return ray.init(address, log_to_driver=False, configure_logging=False, **options)
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        _knock(address)
    try:
        _connect(address)
        yield
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"The Ray cluster at {address} wants a token. Set its RAY_AUTH_TOKEN and RAY_AUTH_MODE."
        ) from None
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Fail at once where Ray would try for minutes."""
    host, _, port = address.rpartition(":")
    if urlsplit(address).netloc or not (host and port.isdigit() and int(port) < 65536):
        raise InputError(
            f"--ray {address}: give HOST:PORT of the head node, or auto, on a machine of the cluster. "
            "From elsewhere, use `ray job submit -- stormscale ...`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise ConnectionError(f"No Ray cluster answers at {address} ({error}).") from None


@contextmanager
def _embedded(workers: int | None, *, dashboard: bool) -> Iterator[None]:
    """A cluster that listens on loopback, has a token of its own and contacts nobody."""
    cores = workers and min(workers, os.process_cpu_count() or 1)
    with tempfile.TemporaryDirectory(prefix="stormscale-") as folder:
        token = Path(folder, "token")
        token.write_text(secrets.token_hex(32))
        with private_node(Path(folder), token):
            try:
                ours = _connect(
                    "local", num_cpus=cores, include_dashboard=dashboard, object_store_memory=500_000_000
                )
                if dashboard:
                    log.info("Ray's dashboard is at http://%s; its token is in %s", ours.dashboard_url, token)
                with reaping(ray.get_runtime_context().get_node_id()):
                    yield
            finally:
                ray.shutdown()
