"""A unit of work, and what it can ask of the place where it runs."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from stormscale.errors import InputError

# Called on the driver with a task's index and value, as each task ends.
Receiver = Callable[[int, Any], None]


@dataclass(frozen=True)
class Task[T]:
    """A call of a module-level function. `name` is what the Ray dashboard shows.

    `gpu` is the share of a GPU that the task can use; it gets the CPU where there is none. `memory` is
    the bytes of data that it may hold.
    """

    name: str
    function: Callable[..., T]
    arguments: tuple[Any, ...] = ()
    gpu: float = 0.0
    memory: int = 0
    end_worker: bool = False  # Its process ends after it, which frees the libraries that it loaded.

    def __call__(self) -> T:
        return self.function(*self.arguments)


@dataclass(frozen=True)
class Placement:
    """What the running task was given. Outside Ray it has this machine to itself, and nobody listens."""

    may_use_gpu: bool = True
    report: Callable[[int, float], None] = lambda step, validation_rmse: None


placement = ContextVar("placement", default=Placement())  # noqa: B039 (it is frozen)


def device() -> str:
    """The torch device for the task that calls this."""
    return "cuda" if placement.get().may_use_gpu and gpus_allowed() and not gpu_problem() else "cpu"


def gpus_allowed() -> bool:
    choice = os.environ.get("STORMSCALE_DEVICE") or "auto"
    if choice.lower() not in ("auto", "cpu"):
        raise InputError(f"STORMSCALE_DEVICE is {choice!r}. Set it to cpu or auto.")
    return choice.lower() == "auto"


@cache
def gpu_problem() -> str | None:
    """Why torch cannot compute on a GPU in this process. One that is too old fails only when it is used."""
    import torch

    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0]
    return None


def report(step: int, validation_rmse: float) -> None:
    """Show how training is going, as a Ray metric."""
    placement.get().report(step, validation_rmse)
