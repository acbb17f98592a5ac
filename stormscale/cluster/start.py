"""Starting Ray on this machine, privately, or joining a cluster."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from stormscale.errors import InputError

log = logging.getLogger(__name__)

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "inf",
}


@contextmanager
def running_ray(address: str | None, *, dashboard: bool) -> Iterator[None]:
    """Be connected to Ray for a while. A connection that the caller made is used and left open."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, QUIET))
        if not ray.is_initialized():
            stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
            stack.enter_context(_chatter_to_a_file())
            stack.enter_context(_joined(address) if address else _embedded(dashboard=dashboard))
        yield


@contextmanager
def _chatter_to_a_file() -> Iterator[None]:
    handle, path = tempfile.mkstemp(prefix="stormscale-ray-", suffix=".log")
    log.info("Starting Ray; its messages go to %s", path)
    with os.fdopen(handle, "w", buffering=1) as file, redirect_stdout(file), ExitStack() as stack:
        for name in "ray", "ray.tune", "ray.train":
            stack.enter_context(
                patch.object(logging.getLogger(name), "handlers", [logging.StreamHandler(file)])
            )
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address != "auto":
        _knock(address)
    try:
        ray.init(address, log_to_driver=False, configure_logging=False)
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
def _embedded(*, dashboard: bool) -> Iterator[None]:
    """A cluster that listens on loopback, has a token of its own and contacts nobody.

    Ray asks three cloud metadata addresses unless it finds a cluster configuration in its home, so its
    processes get a private home with an empty one. Tasks get the user's home back.
    """
    with tempfile.TemporaryDirectory(prefix="stormscale-") as home, ExitStack() as stack:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = Path(home, "token")
        token.write_text(secrets.token_hex(32))
        stack.enter_context(patch.dict(os.environ, RAY_AUTH_TOKEN_PATH=str(token)))
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.callback(ray.shutdown)
        private = {
            "HOME": home,
            "STORMSCALE_USER_HOME": str(Path.home()),
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        with patch.dict(os.environ, private):
            context = ray.init(
                "local",
                include_dashboard=dashboard,
                log_to_driver=False,
                configure_logging=False,
                object_store_memory=500_000_000,
            )
        if dashboard:
            log.info("Ray's dashboard is at http://%s; its token is in %s", context.dashboard_url, token)
        yield
