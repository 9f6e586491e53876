"""Tables as CSV that is safe to open in a spreadsheet."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def to_csv(table: pd.DataFrame) -> str:
    """A named index becomes the first columns. Text that a spreadsheet would run gets a leading quote."""
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=_as_text)
    for column in table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        table[column] = table[column].map(_as_text)
    return table.to_csv(index=False, lineterminator="\n", date_format=TIME_FORMAT)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
