"""Every step in one call: train, score, trade, check and ablate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ..bars.series import PriceSeries
from ..errors import InputError
from ..progress import Progress, part_of, silent
from .ablation import ablate, chosen_changes
from .backtest import Backtest, backtest
from .ensemble import Ensemble, train_ensemble
from .reality import RealityCheck, reality_check
from .scores import Scores, score
from .settings import SignalSettings, TradingRules, require_one_of
from .signal import Signal, ensemble_signal, kronos_signal

if TYPE_CHECKING:
    from ..kronos.model import Kronos


@dataclass(frozen=True, eq=False)
class Study:
    ensemble: Ensemble
    scores: Scores
    backtest: Backtest
    reality_check: RealityCheck
    ablation: pd.DataFrame | None

    @property
    def warnings(self) -> list[str]:
        doubts = self.scores.doubts(self.reality_check.variants)
        return list(dict.fromkeys(doubts + self.scores.warnings + self.backtest.warnings))


def run_study(
    series: PriceSeries,
    settings: SignalSettings,
    rules: TradingRules,
    trade: str | Signal = "blend",
    changes: Sequence[str] = (),
    variants: int = 1,
    model: "Kronos | None" = None,
    progress: Progress = silent,
) -> Study:
    """`trade` is "blend", a member, "kronos" or any signal. Each of `changes` counts as a variant tried."""
    # Whatever can be refused is refused before the minutes of training.
    variants += len(chosen_changes(series, settings, changes))
    if isinstance(trade, str):
        require_one_of("The signal to trade", trade, ("blend", *settings.members, "kronos"))
    else:
        backtest(series.bars, trade, rules)
    if trade == "kronos":
        if model is None:
            raise InputError("Trading Kronos's signal needs a Kronos model.")
        trade = kronos_signal(series, model, settings, part_of(progress, 0, 0.5))
        progress = part_of(progress, 0.5, 1)

    share = 1 / (1 + len(changes))
    ensemble = train_ensemble(series, settings, model, part_of(progress, 0, share))
    signal = ensemble_signal(ensemble, trade) if isinstance(trade, str) else trade
    result = backtest(series.bars, signal, rules)
    return Study(
        ensemble,
        score(ensemble),
        result,
        reality_check(series.bars, signal, result, variants, settings.seed),
        ablate(series, settings, changes, model, part_of(progress, share, 1)) if changes else None,
    )
