"""From the models that a user names to what runs them, and to what their results depend on."""

import hashlib
import io
import pickle
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

from stormscale.forecast.backtest.protocol import Array, Series, rolling_forecasts
from stormscale.settings.forecast_models import MODELS, Model, load_regressor


@dataclass(frozen=True)
class Options:
    """`order` is ARIMA's (p, d, q), or None to identify it. No `thresholds` means the warning's own."""

    order: tuple[int, int, int] | None = (6, 1, 2)
    seeds: int = 3
    thresholds: tuple[float, ...] = ()
    device: str = "cpu"


def persistence(series: Series, options: Options) -> Array:
    return rolling_forecasts(series, lambda setup: lambda past: past[-1])


def find_model(model: Any) -> Model:
    """`model` is a name, or a scikit-learn regressor or its import path."""
    if isinstance(model, str) and model in MODELS:
        return MODELS[model]
    return Model("regressors:forecast", (load_regressor(model),), library="scikit-learn")


def by_name(models: Sequence[Any]) -> dict[str, Any]:
    """An instance is named as scikit-learn prints it, with a number where two print alike."""
    named: dict[str, Any] = {}
    for model in models:
        name = model.__name__ if isinstance(model, type) else " ".join(str(model).split())
        named[f"{name} #{len(named) + 1}" if named.get(name, model) != model else name] = model
    return named


def identity(model: Any) -> list[str]:
    """What results depend on beside our code: a library's version, a regressor's parameters and source."""
    found = find_model(model)
    if not found.library:
        return []
    try:
        _SourcePickler(content := io.BytesIO()).dump(found.arguments)
    except pickle.PicklingError, TypeError:
        return [uuid.uuid4().hex]  # A change could not be noticed, so no result is used again.
    return [version(found.library), hashlib.sha256(content.getvalue()).hexdigest()]


class _SourcePickler(pickle.Pickler):
    """Writes a class or function as its name and a digest of the Python files of its package."""

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, type | FunctionType):
            return None
        name, digest = f"{value.__module__}:{value.__qualname__}", hashlib.sha256()
        if "<" in name or value.__module__ not in sys.modules.keys() - {"__main__"}:
            raise pickle.PicklingError(name)
        packages = {base.__module__.partition(".")[0] for base in getattr(value, "__mro__", [value])}
        for package in sorted(packages - {"sklearn", "numpy", *sys.stdlib_module_names}):
            module = sys.modules[package]
            files = [
                file for folder in getattr(module, "__path__", []) for file in Path(folder).rglob("*.py")
            ]
            for file in sorted(files) or [Path(str(module.__file__))]:
                digest.update(file.read_bytes())
        return f"{name} {digest.hexdigest()}"
