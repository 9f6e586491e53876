"""The loss curve of a training run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from .style import BLUE, GREEN, GREY, ORANGE, new_figure

if TYPE_CHECKING:
    from ..kronos.training.stage import Check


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
