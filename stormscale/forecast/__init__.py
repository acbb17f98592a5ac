"""Short-term forecasts of one anemometer's wind, their backtest, and warnings."""
