"""The public names of the package."""

from importlib import import_module
from typing import Any

from stormscale.errors import DamagedError, InputError

# Each function is imported on first use, so that only those which need torch or Ray pay for them.
_MODULES = {
    "Model": "surrogate.model",
    "Wind": "surrogate.model",
    "benchmark": "api.benchmark",
    "check": "api.check",
    "demo": "api.demo",
    "extract": "api.extract",
    "follow": "api.forecast",
    "forecast_wind": "api.forecast",
    "hazard": "api.hazard",
    "ingest": "api.ingest",
    "init": "api.init",
    "load_surrogate": "api.surrogate",
    "open_wrf": "api.ingest",
    "predict": "api.predict",
    "prune": "api.releases",
    "read_tracks": "api.tracks",
    "releases": "api.releases",
    "rollback": "api.releases",
    "run": "api.run",
    "track": "api.track",
}

__all__ = ["DamagedError", "InputError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stormscale' has no attribute {name!r}")
    return getattr(import_module(f"stormscale.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
