"""Charts and tables, each with its export buttons."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.charts import export
from core.tables import to_csv


def show_chart(figure: go.Figure, key: str, alt: str, **options: Any) -> Any:
    """`key` is unique on the page and names the exported file. Returns what `st.plotly_chart` does."""
    event = st.plotly_chart(figure, key=key, alt=alt, config=export.OFFLINE_CONFIG, **options)
    st.download_button(
        "HTML", lambda: export.to_html(figure), f"{key}.html", key=f"{key}_html", on_click="ignore"
    )
    return event


def show_table(table: pd.DataFrame, key: str, alt: str, **options: Any) -> Any:
    """Returns what `st.dataframe` does."""
    event = st.dataframe(table, key=key, alt=alt, **options)
    csv_button("CSV", table, key)
    return event


def csv_button(label: str, table: pd.DataFrame, name: str) -> None:
    st.download_button(label, lambda: to_csv(table), f"{name}.csv", key=f"{name}_csv", on_click="ignore")
