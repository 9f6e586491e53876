"""Training the members through the folds, and blending them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..bars.series import PriceSeries
from ..errors import InputError
from ..progress import Progress, part_of, silent
from . import outlook
from .features import WARM_UP, build_features
from .folds import Fold, single_split_fold, spread, walk_forward
from .labels import CLASSES, build_labels
from .member import Fit, Task
from .settings import MEMBERS, SignalSettings
from .store import Store, new_store
from .trees import fit_lightgbm, fit_xgboost

if TYPE_CHECKING:
    from ..kronos.model import Kronos

GAP_ROWS = 1024
"""How many training and validation bars a fold scores, to measure the gap between them."""

BLEND_ONLY = ("members", *(f"{member}_weight" for member in MEMBERS))
LSTM_ONLY = ("attention", "schedule", "lstm_steps")


@dataclass(frozen=True, eq=False)
class Ensemble:
    """What training found. It holds no models, and other weights need no retraining.

    `predictions` has `fold`, `part`, `label`, `decided` and each member's chance of class 1. A part is `test`
    (out of sample), `single_split`, or a sample of the `training` or `validation` bars.
    """

    settings: SignalSettings
    predictions: pd.DataFrame
    folds: pd.DataFrame
    curves: pd.DataFrame
    importance: pd.DataFrame
    warnings: tuple[str, ...] = ()

    def reweighted(self, weights: dict[str, float]) -> "Ensemble":
        return replace(self, settings=self.settings.reweighted(weights))

    def blend(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with a `blend` of its members' columns."""
        return table.assign(blend=sum(table[name] * weight for name, weight in self.settings.weights.items()))

    def part(self, name: str) -> pd.DataFrame:
        return self.blend(self.predictions[self.predictions["part"] == name].drop(columns="part"))

    @cached_property
    def scored(self) -> pd.DataFrame:
        """Every out-of-sample bar whose outcome is known."""
        return self.part("test").dropna(subset="label")

    @property
    def callers(self) -> tuple[str, ...]:
        return ("blend", *self.settings.members)


def train_ensemble(
    series: PriceSeries,
    settings: SignalSettings,
    model: "Kronos | None" = None,
    store: Store | None = None,
    progress: Progress = silent,
) -> Ensemble:
    """`model` is needed for Kronos features only. What `store` already holds is not trained again."""
    bars, store = series.bars, store or new_store()
    folds = walk_forward(len(bars), settings.horizon, settings.folds)
    labels = build_labels(bars, settings)
    _require_both_classes(labels["label"], folds, settings)

    source, views = series.digest, None
    warnings: tuple[str, ...] = ()
    if settings.kronos_features:
        if model is None:
            raise InputError("Kronos features need a Kronos model.")
        origins, stage = range(WARM_UP, len(bars)), part_of(progress, 0, 0.5)
        views = outlook.kronos_outlook(series, model, origins, settings.horizon, settings.seed, store, stage)
        warnings = outlook.hindsight_warnings(model, bars.index[folds[0].test.start])
        source, progress = f"{source} {series.exchange} {model.digest}", part_of(progress, 0.5, 1)
    features = build_features(bars, settings.microstructure, views)

    asked = pd.concat([_asked_rows(fold, folds) for fold in folds], ignore_index=True)
    predictions = labels.iloc[asked["row"]].assign(fold=asked["fold"].array, part=asked["part"].array)
    known = labels["label"].fillna(0).to_numpy(np.int64)
    curves, importance = [], {}
    for member, stage in _stages(settings.members, progress).items():
        table = features.table[features.sequence_columns] if member == "lstm" else features.table
        values = np.ascontiguousarray(table.to_numpy())
        finished = store(_key(source, member, settings))
        for fold in folds:
            if fold.number not in finished:
                rows = asked.loc[asked["fold"] == fold.number, "row"].to_numpy()
                earlier = finished[fold.number - 1].state if fold.number > 1 else None
                task = Task(values, known[: fold.validation.stop], fold, rows, settings, earlier)
                finished[fold.number] = _fitter(member)(task, _fold_progress(stage, member, fold, len(folds)))
        fits = [finished[fold.number] for fold in folds]
        predictions[member] = np.concatenate([fit.chances for fit in fits], dtype=float)
        importance[member] = _shares(pd.Series(sum(fit.importance for fit in fits), table.columns, float))
        curves += [
            fit.curve.assign(member=member, fold=number, kept=fit.curve["step"] == fit.kept_step)
            for number, fit in enumerate(fits, 1)
        ]
    return Ensemble(
        settings,
        predictions,
        _fold_table(folds, labels["label"]),
        pd.concat(curves, ignore_index=True),
        pd.DataFrame(importance, features.table.columns.rename("feature")).fillna(0),
        warnings,
    )


def _require_both_classes(labels: pd.Series, folds: list[Fold], settings: SignalSettings) -> None:
    for name, rows in (
        ("first training", folds[0].training),
        ("test", range(folds[0].test.start, len(labels))),
    ):
        classes = labels.iloc[rows.start : rows.stop].dropna().unique()
        if len(classes) == 1:
            change = "other barriers" if settings.label == "barrier" else "a shorter horizon"
            raise InputError(
                f"The labels are of one class: all {len(rows):,} bars of the {name} period are "
                f"“{CLASSES[settings.label][int(classes[0])]}”, so there is nothing to tell apart. "
                f"Try {change} or another series."
            )


def _asked_rows(fold: Fold, folds: list[Fold]) -> pd.DataFrame:
    parts = {
        "training": spread(fold.training, GAP_ROWS),
        "validation": spread(fold.validation, GAP_ROWS),
        "test": np.asarray(fold.test),
    }
    if fold == single_split_fold(folds):
        parts["single_split"] = np.arange(fold.test.start, folds[-1].test.stop)
    return pd.concat(pd.DataFrame({"fold": fold.number, "part": part, "row": parts[part]}) for part in parts)


def _key(source: str, member: str, settings: SignalSettings) -> str:
    """Leaves out the settings that cannot change this member, so that it is reused across them."""
    ignored = BLEND_ONLY if member == "lstm" else BLEND_ONLY + LSTM_ONLY
    return repr((source, member, [item for item in asdict(settings).items() if item[0] not in ignored]))


def _fitter(member: str) -> Callable[[Task, Progress], Fit]:
    if member != "lstm":
        return fit_xgboost if member == "xgboost" else fit_lightgbm
    from .lstm import fit_lstm

    return fit_lstm


def _stages(members: tuple[str, ...], progress: Progress) -> dict[str, Progress]:
    edges = np.cumsum([0, *(50 if member == "lstm" else 1 for member in members)])
    return {member: part_of(progress, *edges[n : n + 2] / edges[-1]) for n, member in enumerate(members)}


def _fold_progress(progress: Progress, member: str, fold: Fold, count: int) -> Progress:
    label = f"{MEMBERS[member]}, fold {fold.number} of {count}"
    return lambda done, step: progress((fold.number - 1 + done) / count, f"{label}: {step}")


def _shares(importance: pd.Series) -> pd.Series:
    return importance / (importance.sum() or 1)


def _fold_table(folds: list[Fold], labels: pd.Series) -> pd.DataFrame:
    times = labels.index
    rows = [
        {
            "fold": fold.number,
            "training_bars": len(fold.training),
            "training_share": labels.iloc[fold.training.start : fold.training.stop].mean(),
            "trained_until": times[fold.test.start - 1],
            "start": times[fold.test.start],
            "end": times[fold.test.stop - 1],
        }
        for fold in folds
    ]
    return pd.DataFrame(rows).set_index("fold")
