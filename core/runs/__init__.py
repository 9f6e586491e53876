"""Saved forecasts, evaluations and backtests, and the track record of the forecasts."""
