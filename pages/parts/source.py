"""The series that every page works on."""

import streamlit as st

from core.bars.demos import DEMOS, load_demo
from core.bars.series import PriceSeries


def choose_series() -> None:
    st.selectbox("Series", list(DEMOS), key="series", bind="query-params")


def current_series() -> PriceSeries:
    return st.session_state.get("opened_series") or _demo(st.session_state["series"])


def open_series(series: PriceSeries) -> None:
    st.session_state["opened_series"] = series


_demo = st.cache_resource(load_demo, max_entries=len(DEMOS))
