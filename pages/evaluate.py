import streamlit as st

from core.charts import evaluation as charts
from core.evaluation.verdict import caveat
from pages.parts.evaluating import evaluated, evaluation_settings, show_finding, show_scores
from pages.parts.exports import show_chart
from pages.parts.messages import show_warnings
from pages.parts.origin import set_origin
from pages.parts.source import current_series

st.title("Can the forecast be trusted?")
series = current_series()
result = evaluated(series, evaluation_settings(series))

with st.container(border=True):
    for finding in result.findings:
        show_finding(finding)
    st.caption(caveat(result.windows))
show_warnings(result.warnings)

st.subheader("Scoreboard")
intervals = st.toggle(
    "95% intervals", key="intervals", bind="query-params", help="From a block bootstrap over windows."
)
show_scores(result.scores, "scores", intervals=intervals)

st.subheader("Windows")
st.caption("Click a window to open it on the Forecast page.")
clicked = show_chart(
    charts.window_errors(result),
    "window_errors",
    "The error of Kronos and of persistence in each window",
    {"Records": result.records},
    on_select="rerun",
    selection_mode="points",
)
if points := clicked["selection"]["points"]:
    set_origin(series, result.windows_of("kronos")["origin"].iloc[points[0]["point_index"]])
    st.switch_page("pages/forecast.py")

show_chart(
    charts.error_by_step(result), "error_by_step", "Each forecaster's error over persistence's, by step"
)
show_chart(
    charts.coverage(result), "coverage", "The share of closes inside each band, by step, against its level"
)
