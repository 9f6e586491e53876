"""A row of headline figures."""

from typing import NamedTuple

import streamlit as st


class Figure(NamedTuple):
    label: str
    value: str
    help: str
    remark: str | None = None


def show_figures(*figures: Figure) -> None:
    """Each takes the width it needs and the row wraps, so a narrow window cuts nothing short."""
    row = st.container(horizontal=True, gap="medium")
    for label, value, text, remark in figures:
        row.metric(label, value, remark, "off", help=text, delta_arrow="off", width="content")
