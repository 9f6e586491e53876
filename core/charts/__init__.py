"""Plotly figures and their export."""
