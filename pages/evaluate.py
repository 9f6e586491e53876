import streamlit as st

from pages.parts.evaluating import evaluated, evaluation_settings
from pages.parts.evaluation_view import show_evaluation
from pages.parts.model import current_model
from pages.parts.origin import set_origin
from pages.parts.saving import report_button, save_button
from pages.parts.source import current_series

st.title("Can the forecast be trusted?")
series = current_series()
result = evaluated(series, evaluation_settings(series))

if clicked := show_evaluation(result, clickable=True):
    set_origin(series, clicked)
    st.switch_page("pages/forecast.py")

with st.container(horizontal=True):
    model = current_model()
    save_button(result, series, model)
    report_button(series, model, result.settings.forecast)
