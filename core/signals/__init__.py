"""Direction signals from an ensemble, and a backtest that questions its own result."""
