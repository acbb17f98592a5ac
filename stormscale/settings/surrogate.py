"""The [surrogate] section. Budgets count trials and steps, never seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from stormscale.settings.section import Section


class Surrogate(Section):
    """With no `models`, all of ours are trained. The registry says which model reads which key."""

    models: tuple[str, ...] | None = Field(default=None, min_length=1)
    tracks: Literal["auto", "own", "best"] = "auto"
    points: tuple[str, ...] = ()
    epochs: int = Field(default=60, ge=1)
    sweep_values: int = Field(default=10, ge=1, le=10)
    all_cells: bool = False
    trials: int = Field(default=6, ge=1)
    members: int = Field(default=6, ge=1)
    steps: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class SearchSpace:
    """The settings that a search tries: every combination of `grid`, times `samples` draws from `ranges`.

    Draws are log-uniform, and `first` is tried before any. With `halving`, which gives the least and the most
    steps of a trial, weak trials are stopped early.
    """

    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    first: Mapping[str, Any] | None = None
    samples: int = 1
    halving: tuple[int, int] | None = None
