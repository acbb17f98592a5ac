"""Every use of Ray's private names. Ray has no public way to do these, so its version is bounded."""

import os
import site
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ray._private import ray_constants, state
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Give an attribute another value for a while. One that does not exist is an error."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def autoscaler_limits() -> dict[str, int]:
    """The most of each resource that the autoscaler may provide; nothing if there is no autoscaler."""
    return state.state.get_max_resources_from_cluster_config() or {}


@contextmanager
def without_uv_hook() -> Iterator[None]:
    """Under `uv run`, Ray would build a second environment. It reads the variable only when imported."""
    with replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        yield


@contextmanager
def private_node(folder: Path, token: Path) -> Iterator[None]:
    """Have `ray.init` listen on loopback, use this token, and start only the processes that are needed.

    The dashboard's process asks three cloud metadata addresses unless it finds a cluster configuration in
    its home. So it starts only if it is wanted, and then with `folder` as its home.
    """
    start_api_server = Node.start_api_server

    def start_dashboard(node: Node, **options: Any) -> None:
        if options["include_dashboard"]:
            (folder / "ray_bootstrap_config.yaml").write_text("{}")
            with environment(HOME=str(folder), PYTHONUSERBASE=site.getuserbase()):
                start_api_server(node, **options)

    with ExitStack() as stack:
        stack.enter_context(environment(RAY_AUTH_TOKEN_PATH=str(token)))
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.enter_context(environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"))
        stack.enter_context(replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.enter_context(replaced(Node, "start_api_server", start_dashboard))
        for unused in "start_monitor", "start_log_monitor":  # The autoscaler, and the relay of tasks' output.
            stack.enter_context(replaced(Node, unused, lambda node: None))
        yield
