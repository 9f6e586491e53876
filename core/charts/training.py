"""A training run's split of the bars, and its loss curve."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from ..bars.series import PriceSeries
from ..kronos.training.corpus import GAP_BARS, cut_off, split_by_time
from ..kronos.training.plan import FINE_TUNING
from .style import BLUE, GREEN, GREY, ORANGE, new_figure

if TYPE_CHECKING:
    from ..kronos.training.stage import Check

MOST_POINTS = 2000


def split_chart(series: PriceSeries, until: datetime | None) -> go.Figure:
    (seen,) = cut_off([series], until)
    validation = split_by_time(seen, FINE_TUNING.validation_share).validation_start
    closes = series.bars["close"]
    parts = (
        ("Learned from", closes.iloc[: validation - GAP_BARS], ORANGE),
        ("Picks the checkpoint", closes.iloc[validation : len(seen.bars)], BLUE),
        ("Compares before and after", closes.iloc[len(seen.bars) :], GREEN),
    )
    figure = new_figure("How the bars are split", series.name, height=340)
    for name, part, colour in parts:
        shown = part.iloc[:: 1 + len(closes) // MOST_POINTS]
        label = f"{name}: {len(part):,} bars"
        figure.add_scatter(
            x=shown.index, y=shown, name=label, mode="lines", line={"color": colour, "width": 1.5}
        )
    return figure.update_layout(yaxis_title="Close", margin_b=70)


def loss_curve(checks: Sequence["Check"], subtitle: str = "") -> go.Figure:
    """`checks` are one network's, and begin with that of its starting weights."""
    first, *later = checks
    figure = new_figure(f"The {first.network}'s loss: lower is better", subtitle, height=340)
    figure.add_scatter(
        x=[check.step for check in later],
        y=[check.training_loss for check in later],
        name="Training bars",
        mode="lines",
        line={"color": ORANGE, "dash": "dot"},
    )
    figure.add_scatter(
        x=[check.step for check in checks],
        y=[check.validation_loss for check in checks],
        name="Validation bars (later, not learned from)",
        mode="lines+markers",
        line={"color": BLUE},
    )
    if later:
        best = min(later, key=lambda check: check.validation_loss)
        figure.add_scatter(
            x=[best.step],
            y=[best.validation_loss],
            name="Best checkpoint",
            mode="markers",
            marker={"color": GREEN, "size": 14, "symbol": "star"},
        )
    figure.add_hline(first.validation_loss, line={"color": GREY, "width": 1, "dash": "dash"})
    figure.update_traces(hovertemplate="%{y:.4f}")
    return figure.update_layout(
        xaxis_title="Step", yaxis_title="Loss", hovermode="x unified", margin_b=90, showlegend=True
    )
