"""A unit of work, and what it can ask of the place where it runs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Task(Generic[T]):
    """A call of a module-level function. `name` is what the Ray dashboard shows.

    `gpu` is the share of a GPU that the task can use; it gets the CPU where there is none.
    """

    name: str
    function: Callable[..., T]
    arguments: tuple[Any, ...] = ()
    gpu: float = 0.0

    def __call__(self) -> T:
        return self.function(*self.arguments)


def device() -> str:
    """The torch device for the task that calls this."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def report(step: int, validation_rmse: float) -> None:
    """Show how training is going, in Tune and as a Ray metric. Does nothing outside Ray."""
    if "ray" in sys.modules:
        from stormscale.cluster.metrics import report_training

        report_training(step, validation_rmse)
