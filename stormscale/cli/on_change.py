"""A user's command, run beside the watch when its state changes."""

import logging
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Queue
from threading import Thread

from stormscale.errors import InputError

log = logging.getLogger(__name__)

LONGEST_SECONDS, HURRIED_SECONDS = 60.0, 5.0


class OnChange:
    """Runs the command for each change, in order. One that holds up a later change is ended sooner."""

    def __init__(self, command: str | None) -> None:
        try:
            self.words = shlex.split(command or "", posix=os.name == "posix")
        except ValueError as error:
            raise InputError(f"--on-change {command}: {error}. Quote it as in a shell.") from None
        if command is not None and not self.words:
            raise InputError("--on-change is empty. Name a program, or leave the option out.")
        self.state: object = None
        self.waiting = Queue[str]()
        Thread(target=self._work, daemon=True).start()

    def tell(self, state: object, message: Callable[[], str]) -> None:
        if self.words and state != self.state:
            self.state = state
            self.waiting.put(message())

    def finish(self) -> None:
        self.waiting.join()

    def _work(self) -> None:
        while message := self.waiting.get():
            try:
                self._run(message)
            except (OSError, ValueError, subprocess.SubprocessError) as error:
                log.warning("--on-change failed, and the watch goes on: %s", error)
            self.waiting.task_done()

    def _run(self, message: str) -> None:
        # With no pipe and in a session of its own, it can neither block the watch nor signal it by accident.
        with tempfile.TemporaryFile() as file:
            file.write(f"{message}\n".encode())
            file.seek(0)
            nowhere = subprocess.DEVNULL
            process = subprocess.Popen(
                self.words, stdin=file, stdout=nowhere, stderr=nowhere, start_new_session=True
            )
        began = time.monotonic()
        while process.poll() is None:
            if time.monotonic() - began > (
                limit := LONGEST_SECONDS if self.waiting.empty() else HURRIED_SECONDS
            ):
                with suppress(AttributeError):  # Windows has no process groups.
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait(HURRIED_SECONDS)
                raise TimeoutError(f"{self.words[0]} was ended after {limit:g} s.")
            time.sleep(0.02)
        if process.returncode:
            raise ChildProcessError(f"{self.words[0]} gave exit code {process.returncode}.")
