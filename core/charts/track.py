"""Saved forecasts beside what happened."""

import pandas as pd
import plotly.graph_objects as go

from .style import BLUE, GREY, ORANGE, as_text, new_figure, time_labels


def outcomes(scored: pd.DataFrame, series_name: str) -> go.Figure:
    """`scored` holds rows of a track record. Each is shown at its latest step with an outcome."""
    figure = new_figure("Saved forecasts and their outcomes", f"{series_name} · at the latest bar scored")
    places, middle = list(range(len(scored))), scored["predicted_move"]
    origins = time_labels(pd.DatetimeIndex(scored["origin"]))
    facts = zip(origins, scored["model"], scored["scored"], scored["horizon"], strict=True)
    figure.add_scatter(
        x=places,
        y=middle,
        error_y={"array": scored["high_move"] - middle, "arrayminus": middle - scored["low_move"]},
        text=[as_text(f"{origin}, {model}, bar {step} of {steps}") for origin, model, step, steps in facts],
        name="Median and 90% band",
        mode="markers",
        marker={"color": BLUE, "size": 8},
    )
    marker = {"color": ORANGE, "size": 11, "symbol": "diamond"}
    figure.add_scatter(x=places, y=scored["actual_move"], name="What happened", mode="markers", marker=marker)
    figure.add_hline(0, line={"color": GREY, "width": 1})
    every = -(-len(places) // 7)
    return figure.update_layout(
        xaxis={
            "title": "Origin",
            "tickvals": places[::every],
            "ticktext": origins[::every],
            "range": [-0.5, len(places) - 0.5],
            "zeroline": False,
        },
        yaxis={"title": "Move from the last close", "tickformat": "+.2~%"},
        margin_b=95,
    )
