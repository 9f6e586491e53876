"""Each forecaster's name in records and options, and its label for people."""

LABELS = {
    "kronos": "Kronos, calibrated",
    "kronos_raw": "Kronos, raw",
    "persistence": "Persistence",
    "moving_average": "Moving average",
    "window_mean": "Window mean",
    "garch": "GARCH",
    "har": "HAR",
    "lightgbm": "LightGBM",
}
