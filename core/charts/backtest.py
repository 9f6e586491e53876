"""Figures about a backtest. `subtitle` names the series and the rules."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..signals.backtest import Backtest
from ..signals.reality import RealityCheck
from .style import BLUE, GREY, ORANGE, SKY, VERMILION, new_figure, translucent

BUCKETS = 800
LOG_AXIS_GROWTH = 30


def equity(result: Backtest, subtitle: str) -> go.Figure:
    figure = new_figure("Equity", subtitle, 420)
    lines = {
        "held_at_size": ("Buy and hold, at your size", {"color": GREY, "width": 1.2}),
        "simple": ("Simple (same stake every trade)", {"color": SKY, "width": 1.2, "dash": "dot"}),
        "equity": ("Compounded", {"color": BLUE, "width": 2}),
    }
    for column, (name, line) in lines.items():
        values = _thinned(result.curves[column])
        figure.add_scatter(x=values.index, y=values, name=name, mode="lines", line=line)
    # With a fifth of the capital at work, this line would flatten the others.
    held = _thinned(result.curves["buy_and_hold"])
    figure.add_scatter(
        x=held.index,
        y=held,
        name="Buy and hold, all the capital",
        mode="lines",
        line={"color": ORANGE, "width": 1.2},
        visible="legendonly",
    )
    figure.update_traces(hovertemplate="%{x}: %{y:,.0f}")
    shown = result.curves[list(lines)].to_numpy()
    if shown.min() > 0 and shown.max() > LOG_AXIS_GROWTH * result.rules.capital:
        figure.update_yaxes(type="log", title="Log scale")
    elif shown.min() < 0:
        figure.update_yaxes(autorangeoptions_clipmin=0)
    return figure.update_layout(margin_b=70)


def drawdown(result: Backtest, subtitle: str) -> go.Figure:
    values = -_thinned(result.curves["drawdown"])
    figure = new_figure("Drawdown from the highest equity so far", subtitle, 280)
    figure.add_scatter(
        x=values.index,
        y=values,
        mode="lines",
        fill="tozeroy",
        fillcolor=translucent(VERMILION, 0.2),
        line={"color": VERMILION, "width": 1},
        hovertemplate="%{x}: %{y:.1%}<extra></extra>",
    )
    return figure.update_yaxes(tickformat=".1~%")


def return_against_cost(result: Backtest, check: RealityCheck, subtitle: str) -> go.Figure:
    figure = new_figure("Return against cost", subtitle)
    hover = "%{y:+,.1%} at %{x:.3%}<extra></extra>"
    costs = check.costs
    figure.add_scatter(
        x=costs["cost"], y=costs["total_return"], mode="lines", line_color=BLUE, showlegend=False
    )
    marks = [("Your cost", result.rules.cost, result.summary.total_return, BLUE, "circle")]
    if check.break_even_cost is not None:
        marks.append(("Break-even", check.break_even_cost, 0, ORANGE, "diamond"))
    for name, cost, value, colour, symbol in marks:
        marker = {"color": colour, "size": 12, "symbol": symbol}
        figure.add_scatter(x=[cost], y=[value], name=f"{name}: {cost:.3%}", mode="markers", marker=marker)
    figure.add_hline(0, line={"color": GREY, "width": 1})
    figure.update_traces(hovertemplate=hover).update_xaxes(
        title="Fee and slippage on each fill", tickformat=".3~%"
    )
    return figure.update_yaxes(tickformat=",.1~%").update_layout(margin_b=90)


def shuffled(result: Backtest, check: RealityCheck, subtitle: str) -> go.Figure:
    figure = new_figure("The same trades, shuffled", subtitle)
    figure.add_histogram(x=check.shuffled, name="Shuffled signals", marker_color=GREY, nbinsx=25)
    line = {"color": BLUE, "width": 3}
    # A trace, unlike a shape, stretches the axis to a result that lies far from the shuffles.
    figure.add_scatter(
        x=[result.summary.total_return] * 2,
        y=[0, 1],
        yaxis="y2",
        name="The real signal",
        mode="lines",
        line=line,
    )
    figure.update_layout(
        yaxis_title="Shuffles", yaxis2={"overlaying": "y", "visible": False, "range": [0, 1]}
    )
    return figure.update_xaxes(title="Return after costs", tickformat=",.2~%").update_layout(
        margin_b=90, bargap=0.05
    )


def _thinned(values: pd.Series) -> pd.Series:
    """Few enough points to follow a slider, with every peak and trough that a screen could show."""
    if len(values) <= 2 * BUCKETS:
        return values
    buckets = values.reset_index(drop=True).groupby(np.arange(len(values)) * BUCKETS // len(values))
    return values.iloc[np.unique([0, *buckets.idxmin(), *buckets.idxmax(), len(values) - 1])]
