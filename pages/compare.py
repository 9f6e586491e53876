from dataclasses import replace

import pandas as pd
import streamlit as st

from core.charts.compare import compare_chart
from core.forecasting import forecast
from core.progress import part_of
from pages.parts.exports import show_chart, show_table
from pages.parts.headline import side_by_side
from pages.parts.messages import show_warnings, shown_as_message
from pages.parts.model import current_model, model_named, model_names, model_title
from pages.parts.origin import choose_origin
from pages.parts.progress import stoppable
from pages.parts.settings import LOOKBACK_CHOICES, forecast_settings, settings_row
from pages.parts.source import current_series

series = current_series()
settings = forecast_settings()
origin = choose_origin(series, settings)

row = settings_row()
varied = row.segmented_control(
    "Compare",
    ["Lookbacks", "Samples", "Models"],
    default="Lookbacks",
    required=True,
    key="compare",
    bind="query-params",
)
choices: dict[str, tuple[list, list]] = {
    "Lookbacks": (LOOKBACK_CHOICES, [64, 128, 256]),
    "Samples": ([1, 4, 8, 16, 32, 64, 128, 256, 512], [8, 32, 128]),
    "Models": (model_names(), model_names()[:1]),
}
titled = model_title if varied == "Models" else str
values = row.multiselect(
    varied, *choices[varied], titled, max_selections=5, key=f"compare_{varied.lower()}", bind="query-params"
)
# Calibration draws them all towards the same forecast, so the differences show best raw.
settings = replace(
    settings, raw=row.toggle("Raw", True, key="compare_raw", bind="query-params", help="Without calibration.")
)
show_bands = row.toggle("90% bands", True, key="compare_bands", bind="query-params")
if not values:
    st.info("Choose at least one to compare.")
    st.stop()

with shown_as_message():
    if varied == "Models":
        plans = {model.label: (model, settings) for model in map(model_named, values)}
    else:
        field, model = {"Lookbacks": "lookback", "Samples": "samples"}[varied], current_model()
        plans = {
            f"{field.capitalize()} {value}": (model, replace(settings, **{field: value})) for value in values
        }
    with stoppable("comparing") as progress:
        results = {
            name: forecast(
                series, *plan, origin, part_of(progress, place / len(plans), (place + 1) / len(plans))
            )
            for place, (name, plan) in enumerate(plans.items())
        }

show_warnings(list(dict.fromkeys(warning for result in results.values() for warning in result.warnings)))
subtitle = (
    f"Unless the legend says otherwise: {next(iter(results.values())).model_label} · {settings.describe()}"
)
show_chart(
    compare_chart(results, subtitle, show_bands),
    "comparison",
    "Several Kronos forecasts from one origin, beside the baselines",
    {
        "Numbers": lambda: pd.concat(
            {name: result.table for name, result in results.items()}, names=["forecast"]
        )
    },
)
show_table(side_by_side(results), "comparison_figures", "Each forecast's headline figures")
