"""The surrogate models by name: ours, and those that installed packages register."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from stormscale.errors import InputError, suggestion
from stormscale.settings.surrogate import Surrogate
from stormscale.surrogate.model import Model
from stormscale.surrogate.models.field import budget as field_budget
from stormscale.surrogate.models.point import budget as point_budget

GROUP = "stormscale.models"


class Registration(NamedTuple):
    """`settings` are the keys under [surrogate] that it reads. A new `version` has it trained again.

    `cost` gives its processor seconds from those settings, the grid's shape and the training hours.
    """

    target: str
    settings: tuple[str, ...]
    version: Any
    cost: Callable[[Surrogate, tuple[int, ...], int], float] | None = None


OURS = {
    "field": Registration(
        f"{__package__}.field.model:FieldModel",
        ("trials", "members", "steps"),
        2,
        field_budget.processor_seconds,
    ),
    "point-dnn": Registration(
        f"{__package__}.point.model:PointDnn",
        ("points", "epochs", "sweep_values", "all_cells"),
        2,
        point_budget.processor_seconds,
    ),
    "parametric": Registration(f"{__package__}.parametric.model:Parametric", (), 2),
}
DEFAULT, BASELINE = "field", "parametric"

# What pages call each model, and say of it.
LABELS = {
    "field": ("Wind-field network", "A neural network that gives the whole wind field from the track alone."),
    "point-dnn": ("Point network", "A neural network for each point, which needs the stations' reports."),
    "parametric": ("Fitted vortex", "A textbook formula for a typhoon's wind, fitted to WRF at each cell."),
}


@cache
def find(name: str) -> Registration:
    """Another package's model is trained again when its version or its module changes."""
    if name in OURS:
        return OURS[name]
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        raise InputError(
            f"There is no surrogate model {name!r}, and no installed package registers one. "
            + suggestion(name, [*OURS, *sorted(installed.names)])
        )
    point = installed[name]
    module = find_spec(point.module)
    source = Path(module.origin).read_bytes() if module and module.origin else b""
    settings = tuple(Surrogate.model_fields.keys() - {"models"})
    version = point.dist and point.dist.version, hashlib.sha256(source).hexdigest()
    return Registration(point.value, settings, version)


def model_class(name: str) -> type[Model]:
    """Import a model. Only a name that is registered leads to any code."""
    found = resolve_name(find(name).target)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise InputError(
            f"The model {name!r} is {find(name).target}, which is no subclass of stormscale.Model."
        )
    return found


def chosen(settings: Surrogate) -> Sequence[str]:
    """The models to train, with the default of `predict` first."""
    names = dict.fromkeys(settings.models or OURS)
    for name in names:
        find(name)
    return default_first(names)


def default_first(names: Collection[str]) -> list[str]:
    return sorted(names, key=lambda name: name != default_among(names))


def default_among(names: Iterable[str]) -> str:
    """Our best model, or else the first that is not the baseline."""
    return min(names, key=lambda name: (name != DEFAULT, name == BASELINE))
