"""Walk-forward results. Each chart is a grouping of the records of one lookback."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..evaluation.scores import by_step
from ..evaluation.walk_forward import Evaluation
from ..forecasters.names import LABELS
from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, new_figure, translucent

_LOOKS = {
    "kronos": (BLUE, "solid"),
    "kronos_raw": (VERMILION, "dash"),
    "persistence": (GREY, "dash"),
    "moving_average": (GREEN, "dot"),
    "window_mean": (ORANGE, "longdash"),
    "garch": (PURPLE, "dashdot"),
    "har": (GREEN, "dot"),
    "lightgbm": (SKY, "longdash"),
}


def error_by_step(result: Evaluation) -> go.Figure:
    figure, steps = _figure("Error by step, over persistence's", result), by_step(result.records)
    for name, own in steps.groupby("forecaster", sort=False):
        if name in ("kronos", "kronos_raw", "persistence", "moving_average"):
            figure.add_trace(_line(str(name), own["step"], own["mae_ratio"]))
    return figure.update_layout(xaxis_title="Bars ahead", yaxis={"title": "MAE ratio", "hoverformat": ".3f"})


def coverage(result: Evaluation) -> go.Figure:
    figure, steps = _figure("Share of closes inside the 90% and 50% bands", result), by_step(result.records)
    for level in 90, 50:
        figure.add_hline(level / 100, line={"color": GREY, "width": 1})
        for name, own in steps.groupby("forecaster", sort=False):
            if name in ("kronos", "kronos_raw", "garch"):
                line = _line(str(name), own["step"], own[f"coverage_{level}"], showlegend=level == 90)
                figure.add_trace(
                    line.update(
                        opacity=1 if level == 90 else 0.45, hovertemplate=f"%{{y}} in the {level}% band"
                    )
                )
    axis = {
        "title": "Held (faint lines: 50% band)",
        "tickformat": ".0%",
        "range": [0, 1.02],
        "tickvals": [0, 0.25, 0.5, 0.75, 0.9, 1],
    }
    return figure.update_layout(xaxis_title="Bars ahead", yaxis=axis)


def window_errors(result: Evaluation) -> go.Figure:
    """Every trace has a point for each origin, in order, so a click's point number names the window."""
    figure = _figure("Each window's error", result)
    for name, symbol in ("persistence", "line-ew-open"), ("kronos_raw", "diamond-open"), ("kronos", "circle"):
        own = result.windows_of(name)
        marker = {"color": _LOOKS[name][0], "symbol": symbol, "size": 8}
        figure.add_scatter(
            x=own["origin"],
            y=own["error"] / own["last_close"],
            name=LABELS[name],
            mode="markers",
            marker=marker,
        )
    axis = {"title": "Mean error, share of the price", "tickformat": ".2~%", "rangemode": "tozero"}
    return figure.update_layout(xaxis_title="Origin", yaxis=axis, hovermode="closest")


def volatility(result: Evaluation) -> go.Figure:
    """On the scale of returns, as the square root of each variance."""
    figure = _figure("Forecast and realised volatility over the horizon", result, height=480)
    distinct = result.windows.drop_duplicates("origin").sort_values("origin")
    figure.add_scatter(
        x=distinct["origin"],
        y=np.sqrt(distinct["realised_variance"]),
        name="Realised",
        fill="tozeroy",
        fillcolor=translucent(GREY, 0.25),
        mode="lines",
        line={"width": 0, "shape": "hvh"},
    )
    for name in "kronos", "kronos_raw", "garch", "har", "lightgbm", "persistence":
        own = result.windows_of(name)
        shown = True if name in ("kronos", "garch", "har") else "legendonly"
        line = _line(name, own["origin"], np.sqrt(own["variance"]), visible=shown)
        figure.add_trace(line.update(name="Naive") if name == "persistence" else line)
    return figure.update_layout(xaxis_title="Origin", yaxis={"title": "Volatility", "tickformat": ".2~%"})


def _figure(title: str, result: Evaluation, height: int = 420) -> go.Figure:
    return new_figure(title, result.describe(), height).update_layout(hovermode="x unified", margin_b=95)


def _line(name: str, x: Any, y: Any, **more: Any) -> go.Scatter:
    colour, dash = _LOOKS[name]
    mode = "lines" if len(x) > 2 else "lines+markers"
    return go.Scatter(
        x=x, y=y, name=LABELS[name], legendgroup=name, mode=mode, line={"color": colour, "dash": dash}, **more
    )
