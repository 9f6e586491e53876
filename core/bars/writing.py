"""Bars as CSV."""

import io

import pandas as pd
import pyarrow as pa
from pyarrow import csv


def bars_to_csv(bars: pd.DataFrame) -> str:
    """Bars hold no text to guard, and Arrow writes millions of them ten times as fast as pandas."""
    times = pd.DatetimeIndex(bars.index)
    table = bars.set_axis(times if times.microsecond.any() else times.as_unit("s")).reset_index()
    file = io.BytesIO()
    options = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
    return file.getvalue().decode()
