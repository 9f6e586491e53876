"""Navigation and the shared sidebar."""

import streamlit as st


def main() -> None:
    st.set_page_config(page_title="Candlewise", page_icon=":material/candlestick_chart:", layout="wide")
    page = st.navigation(
        {
            "Forecast": [
                st.Page(
                    "pages/forecast.py", title="Forecast", icon=":material/candlestick_chart:", default=True
                ),
            ],
        }
    )
    page.run()


# Without st.App, a deep link to a fresh server would run its page alone and skip this file.
app = st.App(main)
