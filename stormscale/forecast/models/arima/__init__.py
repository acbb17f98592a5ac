"""ARIMA: our fast fit, the choice of its order, and statsmodels' fit for comparison."""
