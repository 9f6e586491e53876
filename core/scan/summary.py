"""A finished scan, as tables and in words."""

from dataclasses import dataclass

import pandas as pd

from ..evaluation.verdict import LEVEL
from .row import OK, Row
from .settings import Rank, ScanSettings

RANKED_BY: dict[Rank, str] = {
    "move": "median_move",
    "volatility": "volatility_ratio",
    "bias": "bias",
    "findings": "findings",
}
_COLUMNS = {
    **dict.fromkeys(["symbol", "status"], "str"),
    **dict.fromkeys(["q05", "q50", "q95"], "float64"),
    "origin": "str",
    **dict.fromkeys(["last_close", "median_move", "low_move", "high_move", "chance_of_rise"], "float64"),
    **dict.fromkeys(["volatility", "volatility_ratio", "bias", "gap_corr"], "float64"),
    "pulled": "boolean",
    "findings": "Int64",
    **dict.fromkeys(["finding_kinds", "warnings", "notices", "file"], "str"),
}
_SKILLS = ["price_verdict", "direction_verdict", "volatility_verdict"]
_VERDICT_COLUMNS = dict.fromkeys([*_SKILLS, "bands_verdict", "verdict"], "str")


@dataclass(frozen=True, eq=False)
class Scan:
    rows: list[Row]
    """In the order of the sources."""
    settings: ScanSettings
    computed: int
    """How many series the workers ran this time."""

    def summary(self, rank: Rank = "move") -> pd.DataFrame:
        """The largest first, of either sign, and failures last. The index is the place in `rows`."""
        columns = _COLUMNS | (_VERDICT_COLUMNS if self.settings.verdict_windows else {})
        table = pd.DataFrame(self.rows, columns=list(columns)).astype(columns)
        order = pd.DataFrame({"ok": table["status"] == OK, "size": table[RANKED_BY[rank]].abs()})
        return table.loc[order.sort_values(["ok", "size"], ascending=False).index]

    def forecasts(self) -> pd.DataFrame:
        """Every step of every series, in the columns of `candlewise forecast`."""
        steps: dict[str, list[object]] = {"symbol": [], "timestamp": []}
        for row in self.rows:
            if row["status"] == OK:
                steps["symbol"] += [row["symbol"]] * self.settings.forecast.horizon
                for name, values in row["steps"].items():
                    steps.setdefault(name, []).extend(values)
        table = pd.DataFrame(steps)
        return table.assign(timestamp=pd.to_datetime(table["timestamp"], format="ISO8601"))

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row["status"] != OK]

    def describe(self) -> str:
        good = [row for row in self.rows if row["status"] == OK]
        sentences = [f"Forecast {len(good):,} of {len(self.rows):,} series."]
        if good:
            top = max(good, key=lambda row: abs(row["median_move"]))
            sentences.append(
                f"The largest expected move is {top['median_move']:+.2%}, in {top['symbol']}, "
                f"whose 90% range is {top['low_move']:+.1%} to {top['high_move']:+.1%}."
            )
        if measured := [row for row in good if row["volatility_ratio"]]:
            top = max(measured, key=lambda row: row["volatility_ratio"])
            ratio = f"{top['volatility_ratio']:.2f} times its usual level"
            sentences.append(f"Volatility ranks highest in {top['symbol']}, at {ratio}.")
        if pulled := sum(bool(row.get("pulled")) for row in good):
            sentences.append(f"The raw model is pulled to the window mean in {pulled:,}.")
        if warned := sum(bool(row["warnings"]) for row in good):
            sentences.append(f"{warned:,} came with a warning.")
        if judged := [row for row in good if "price_verdict" in row]:
            better = sum(any(row.get(skill) == "better" for skill in _SKILLS) for row in judged)
            sentences.append(
                f"Kronos beat its baselines on price, direction or volatility in {better:,} of the "
                f"{len(judged):,} with a verdict. Luck alone would give up to {LEVEL:.0%} of them, or "
                f"{LEVEL * len(judged):,.1f}."
            )
        return " ".join(sentences)
