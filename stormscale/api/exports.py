"""The public names of the package."""

from importlib import import_module
from typing import Any

from stormscale.errors import DamagedError, InputError

# Each function is imported on first use, so that only those which need torch or Ray pay for them.
_MODULES = {
    "benchmark": "benchmark",
    "check": "check",
    "demo": "demo",
    "extract": "extract",
    "follow": "forecast",
    "forecast_wind": "forecast",
    "ingest": "ingest",
    "init": "init",
    "load_surrogate": "surrogate",
    "open_wrf": "ingest",
    "predict": "predict",
    "prune": "releases",
    "read_tracks": "tracks",
    "releases": "releases",
    "rollback": "releases",
    "run": "run",
    "track": "track",
}

__all__ = ["DamagedError", "InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stormscale' has no attribute {name!r}")
    return getattr(import_module(f"stormscale.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
