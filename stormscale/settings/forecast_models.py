"""The forecast models by name. Each is imported only when it runs, so that `--help` can list them."""

import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

from stormscale.errors import suggestion


class Model(NamedTuple):
    """`function`, in stormscale.forecast.models, takes `arguments`, a series and the options.

    A `stacked` model takes many series at once, and can use a GPU. One that `warns` is run live.
    `library` names the package whose version its results depend on.
    """

    function: str
    arguments: tuple[Any, ...] = ()
    stacked: bool = False
    warns: bool = False
    library: str | None = None

    def forecast(self, batch: Sequence[Any], options: Any) -> Any:
        """For each series [seed, origin, horizon − 1], over its `tail` at least; NaN for no forecast."""
        function = resolve_name(f"stormscale.forecast.models.{self.function}")
        if self.stacked:
            return function(*self.arguments, batch, options)
        return [function(*self.arguments, series, options)[None] for series in batch]


MODELS = {
    "arima": Model("arima.model:forecast"),
    "bpnn": Model("networks.training:forecast", ("bpnn",), stacked=True),
    "lstm": Model("networks.training:forecast", ("lstm",), stacked=True),
    "gru": Model("networks.training:forecast", ("gru",), stacked=True),
    "svr": Model("svr.fitting:forecast"),
    "persistence": Model("registry:persistence"),
    "blend": Model("blend:forecast", warns=True),
    "arima-statsmodels": Model("arima.original:forecast", library="statsmodels"),
    "svr-sklearn": Model("svr.original:forecast", library="scikit-learn"),
}
DEFAULT_MODELS = tuple(name for name, model in MODELS.items() if not model.library)

# What pages call each model, and say of it.
LABELS = {
    "arima": ("ARIMA", "A linear model of the wind's recent changes, and of its own recent errors."),
    "bpnn": ("BPNN", "A back-propagation neural network: a plain network fed the last few measurements."),
    "lstm": ("LSTM", "Long short-term memory: a neural network that reads the measurements in order."),
    "gru": ("GRU", "Gated recurrent unit: a simpler network of the same kind as the LSTM."),
    "svr": ("SVR", "Support vector regression: a smooth function of the last few measurements."),
    "persistence": ("Persistence", "It repeats the last measurement. A useful model must do better."),
    "blend": ("Adaptive blend", "A mix of simple forecasts, weighted by how well each has done lately."),
    "arima-statsmodels": ("ARIMA (statsmodels)", "ARIMA as the statsmodels library computes it."),
    "svr-sklearn": ("SVR (scikit-learn)", "SVR as the scikit-learn library computes it."),
}


def load_regressor(model: Any) -> Any:
    """A scikit-learn regressor, from an import path, its class or itself. Nothing else is ever called."""
    if isinstance(model, str) and not ({".", ":"} & set(model)):
        raise ValueError(f'there is no model "{model}". {suggestion(model, MODELS).rstrip(".")}')
    from sklearn.base import BaseEstimator, RegressorMixin, is_regressor

    found = _import(model) if isinstance(model, str) else model
    if isinstance(found, type) and issubclass(found, BaseEstimator) and issubclass(found, RegressorMixin):
        try:
            return found()
        except Exception as error:
            raise ValueError(f"{model} has no defaults ({error}). In Python, pass an instance") from None
    if isinstance(found, BaseEstimator) and is_regressor(found):
        return found
    raise ValueError(f"{model} is not a scikit-learn regressor, as sklearn.linear_model:Ridge is")


def _import(path: str) -> Any:
    # Importing is enough to run a `__main__`, and some modules of the standard library.
    if path.replace(":", ".").partition(".")[0] in sys.stdlib_module_names or "__" in path:
        return None
    try:
        return resolve_name(path)
    except (Exception, SystemExit) as error:
        raise ValueError(
            f"{path} cannot be imported ({error}). Write MODULE:CLASS, as in sklearn.linear_model:Ridge, "
            "and check that its package is installed"
        ) from None
