"""What to try again on Ray, and how to tell a user what went wrong there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore import exceptions as boto
from ray import exceptions

from stormscale.errors import DamagedError, InputError, plain_s3_errors

_OUT_OF_REACH = ConnectionError, TimeoutError, boto.ConnectionError, boto.HTTPClientError
_LOST = (
    exceptions.WorkerCrashedError,
    exceptions.NodeDiedError,
    exceptions.LocalRayletDiedError,
    exceptions.ObjectLostError,
    exceptions.RayActorError,
)

# A task runs again when its worker or node dies, or when storage stays out of reach past its own retries.
PASSING = (*_OUT_OF_REACH, *_LOST, exceptions.OutOfMemoryError)
RETRIES: dict[str, Any] = {"max_retries": 4, "retry_exceptions": list(_OUT_OF_REACH)}

LEAST_TEMPORARY_BYTES = 20_000_000


def check_temporary_space() -> None:
    """Ray keeps its logs and sockets in the temporary folder, and dies without a word if that is full."""
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or tempfile.gettempdir()
    if os.path.isdir(folder) and (free := shutil.disk_usage(folder).free) < LEAST_TEMPORARY_BYTES:  # noqa: PTH112
        raise OSError(
            f"The temporary folder {folder} is full ({free / 1e6:.0f} MB free), and Ray needs room there. "
            "Free some space, or set TMPDIR to another folder."
        )


def raise_if_failed(results: Any) -> None:
    """Raise the error of a Tune search's first failed trial, since `Tuner.fit` returns as if all was well."""
    if results.num_errors:
        error = next(iter(results.errors), "It left no message.")  # Text, where Tune pickled no exception.
        with plain_failures():
            raise error if isinstance(error, BaseException) else exceptions.RaySystemError(error)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Raise Ray's errors as the driver would have, with the cause and a way out. A bug stays as it is."""
    try:
        yield
    except exceptions.RayError as error:
        check_temporary_space()
        cause = error.cause if isinstance(error, exceptions.RayTaskError) else error
        if isinstance(cause, MemoryError | exceptions.OutOfMemoryError) or "low on memory" in str(cause):
            raise MemoryError(
                "The work ran out of memory, and Ray stopped it. Close other programs, lower --workers, or "
                "use a machine with more memory, then run again: finished results are kept. Ray stops work "
                "when the share of memory in use passes RAY_memory_usage_threshold, which is "
                f"{os.environ.get('RAY_memory_usage_threshold', 'about 0.95 by default')}."  # noqa: SIM112
            ) from error
        if isinstance(cause, _LOST):
            raise ChildProcessError(
                "Ray's workers died again and again, perhaps for want of memory. Lower --workers, or read "
                "Ray's logs in the temporary folder, then run again: finished results are kept."
            ) from error
        if cause is not error and isinstance(cause, InputError | DamagedError | OSError | boto.BotoCoreError):
            with plain_s3_errors():
                raise cause from error
        raise
