"""Navigation and the shared sidebar."""

import streamlit as st

from pages.parts.model import choose_model
from pages.parts.source import choose_series


def page(name: str, title: str, icon: str) -> st.Page:
    return st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:")


def main() -> None:
    st.set_page_config(page_title="Candlewise", page_icon=":material/candlestick_chart:", layout="wide")
    chosen = st.navigation(
        {
            "Forecast": [page("forecast", "Forecast", "candlestick_chart"), page("data", "Data", "table")],
            "Trading rules": [
                page("signals", "Signals", "swap_vert"),
                page("backtest", "Backtest", "history"),
            ],
        },
        position="top",
    )
    with st.sidebar:
        choose_series()
        choose_model()
    chosen.run()


# Without st.App, a deep link to a fresh server would run its page alone and skip this file.
app = st.App(main)
