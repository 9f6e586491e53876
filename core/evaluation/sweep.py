"""Raw Kronos over several lookbacks and models, on the same origins, and the lookback to use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from .. import limits
from ..bars.series import PriceSeries
from ..progress import Progress, part_of, silent
from .metrics import by_window
from .origins import choose_origins, fitting_origins, moving_origins
from .records import run_windows
from .scores import point_scores
from .settings import USUAL_WINDOWS, EvaluationSettings
from .significance import FEWEST_WINDOWS, overlap_of, p_lower
from .verdict import LEVEL

if TYPE_CHECKING:
    from ..kronos.model import Kronos

USUAL_LOOKBACKS = 64, 128, 256, 512


@dataclass(frozen=True)
class Recommendation:
    lookback: int
    confirmed: bool
    text: str


@dataclass(frozen=True, eq=False)
class Sweep:
    windows: pd.DataFrame
    """`metrics.by_window`'s table, with a column `model`."""

    @cached_property
    def scores(self) -> pd.DataFrame:
        groups = self.windows.groupby(["model", "lookback"], sort=False)
        return pd.DataFrame(
            [
                {"model": key[0], "lookback": key[1], "windows": len(own), **point_scores(own)}
                for key, own in groups
            ]
        )

    def recommend(self, model: str) -> Recommendation | None:
        """By CRPS, which counts both drift and spread. None without a choice, or with too few windows."""
        own = self.windows[self.windows["model"] == model]
        losses = own.pivot_table("crps", ["origin", "timestamp"], "lookback")
        later = losses.iloc[len(losses) // 2 :]
        earlier = losses[losses.index.get_level_values("timestamp") <= later.index[0][0]]
        if losses.shape[1] < 2 or len(earlier) < FEWEST_WINDOWS:
            return None
        best, check = int(earlier.mean().idxmin()), later.mean()
        ratio, rank = check[best] / check.drop(best).mean(), int(check.rank(method="min")[best])
        p_value = p_lower(later[best], later.drop(columns=best).mean(axis=1), overlap_of(later.reset_index()))
        confirmed = bool(p_value < LEVEL and rank <= (len(check) + 1) // 2)
        return Recommendation(
            best,
            confirmed,
            f"A lookback of {best} had the lowest CRPS on the earlier {len(earlier)} windows. On the later "
            f"{len(later)} it ranked {rank} of {len(check)}, with {ratio:.2f} times the others' loss, which "
            + ("confirms it." if confirmed else "is no clear advantage."),
        )


def sweep(
    series: PriceSeries, models: Sequence["Kronos"], settings: EvaluationSettings, progress: Progress = silent
) -> Sweep:
    """Lookbacks are cut to fit a model's context with the horizon, and the windows to fit the file."""
    wanted, horizon = settings.lookbacks or USUAL_LOOKBACKS, settings.forecast.horizon
    rooms = [max(model.max_context - horizon, limits.MIN_LOOKBACK) for model in models]
    plans = [
        replace(
            settings,
            lookbacks=tuple(sorted({min(each, room) for each in wanted})),
            forecasters=("kronos_raw",),
        )
        for room in rooms
    ]
    longest = max(plans, key=lambda plan: plan.lookbacks[-1])
    if fitting := len(fitting_origins(series, longest)):
        longest = replace(longest, windows=min(settings.windows or USUAL_WINDOWS, fitting))
    origins = moving_origins(
        series, choose_origins(series, longest), min(plan.lookbacks[0] for plan in plans)
    )
    tables = []
    for place, (model, plan) in enumerate(zip(models, plans, strict=True)):
        share = part_of(progress, place / len(models), (place + 1) / len(models))
        records, _ = run_windows(series, model, plan, origins, share)
        tables.append(by_window(records).assign(model=model.label))
    return Sweep(pd.concat(tables, ignore_index=True))
