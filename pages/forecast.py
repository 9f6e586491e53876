from dataclasses import replace

import streamlit as st

from core.charts.export import OFFLINE_CONFIG
from core.charts.forecast import forecast_chart
from core.forecasting import calibration_is_slow, forecast
from pages.parts.exports import show_chart, show_table
from pages.parts.headline import error_sentence, show_headline
from pages.parts.messages import plain, show_warnings, shown_as_message
from pages.parts.model import current_model
from pages.parts.origin import choose_origin
from pages.parts.progress import stoppable
from pages.parts.settings import forecast_settings
from pages.parts.source import current_series

MOST_LISTED = 2000

series = current_series()
settings = forecast_settings()
origin = choose_origin(series, settings)
top = st.container(horizontal=True)
headline, switches = top.empty(), top.container(width="content", gap="xxsmall")
raw = switches.toggle(
    "Raw", key="raw", bind="query-params", help="The model's own view, without calibration."
)
show_paths = switches.toggle("Single paths", key="paths", bind="query-params")
settings = replace(settings, raw=raw)

with st.container(), shown_as_message():
    model = current_model()
    with stoppable("forecast") as progress:
        preview = st.empty()
        if calibration_is_slow(series, model, settings, origin):
            with preview.container():
                st.info(
                    "This is the raw forecast. The calibrated one will replace it.",
                    icon=":material/hourglass_top:",
                )
                first = forecast(series, model, replace(settings, raw=True), origin)
                st.plotly_chart(forecast_chart(first, show_paths), config=OFFLINE_CONFIG, key="raw_preview")
        result = forecast(series, model, settings, origin, progress)
        preview.empty()

with headline.container():
    show_headline(result)
st.caption(f"{plain(result.correction)}  \n{error_sentence(result)}")
show_warnings(result.warnings)
show_chart(
    forecast_chart(result, show_paths),
    "forecast",
    "Past candles, then the Kronos forecast with its bands beside three baselines",
    {
        "Numbers": result.table,
        "Paths": result.paths,
        "Unrepaired paths": lambda: result.paths(unrepaired=True),
    },
)

listing = st.expander("Inconsistent candles, with their raw values", key="inconsistent", on_change="rerun")
if listing.open:
    with listing:
        broken = result.inconsistent_candles()
        st.caption(
            f"{len(broken):,} raw candles were impossible."
            + f" The first {MOST_LISTED:,} are shown." * (len(broken) > MOST_LISTED)
        )
        shown = broken.head(MOST_LISTED).reset_index().rename(columns=str.capitalize)
        show_table(shown, "inconsistent_candles", "The model's impossible candles", broken, hide_index=True)
