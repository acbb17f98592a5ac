"""scikit-learn's SVR with the settings of ours, fitted afresh at every origin."""

from sklearn.svm import SVR

from stormscale.forecast.backtest.protocol import Array, Series
from stormscale.forecast.models import regressors
from stormscale.forecast.models.registry import Options
from stormscale.forecast.models.svr.fitting import COST, GAMMA, tube_width


def forecast(series: Series, options: Options) -> Array:
    machine = SVR(C=COST, gamma=GAMMA, epsilon=tube_width(series.setup))
    return regressors.forecast(machine, series, options, renewal=0)
