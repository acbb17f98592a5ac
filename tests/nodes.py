"""A Ray cluster of separate processes on loopback, for tests and benchmarks."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

RAY = str(Path(sys.executable).with_name("ray"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill_tree(process):
    """End a process that we started, with all that it started."""
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGKILL)
    process.wait()


class Nodes:
    """`environment` is what a driver needs to join; `wrapper` is a command that nodes start under."""

    def __init__(self, home, wrapper=()):
        self.home, self.wrapper, self.processes = Path(home), wrapper, []
        self.address = f"127.0.0.1:{free_port()}"
        self.environment = {
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        # With this file in its home, Ray asks no cloud metadata address.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")

    def start_head(self, *options):
        port = self.address.rpartition(":")[2]
        # A node that is killed is missed within seconds, not half a minute.
        timing = '{"health_check_period_ms": 1000, "health_check_failure_threshold": 5}'
        self._start(
            "--head", f"--port={port}", f"--temp-dir={self.home}", f"--system-config={timing}", *options
        )

    def start_worker(self, *options):
        return self._start(f"--address={self.address}", *options, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1")

    def _start(self, *options, **environment):
        log = self.home / f"node-{len(self.processes)}.log"
        command = [*self.wrapper, RAY, "start", "--block", "--object-store-memory=100000000", *options]
        command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        if environment:
            command.append("--node-ip-address=127.0.0.2")
        environment = (
            os.environ | self.environment | environment | {"HOME": str(self.home), "PYTHONUNBUFFERED": "1"}
        )
        with log.open("w") as output:
            self.processes.append(
                subprocess.Popen(command, env=environment, stdout=output, stderr=output, cwd=self.home)
            )
        deadline = time.monotonic() + 120
        while "Ray runtime started" not in log.read_text():
            assert self.processes[-1].poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        return self.processes[-1]


@contextmanager
def ray_nodes(wrapper=()):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        nodes = Nodes(home, wrapper)
        try:
            yield nodes
        finally:
            for process in reversed(nodes.processes):
                kill_tree(process)
