"""The two gradient-boosted members.

Each runs on one thread. Its result is then the same on any number of cores, and its OpenMP runtime stays out
of the way of torch's.
"""

from typing import Any

import numpy as np
import pandas as pd

from ..progress import Progress
from .member import Fit, Task, balanced

MAX_ROUNDS = 400
PATIENCE = 30
DEPTH = 3
LEAF_BARS = 40
LEAF_L2 = 10.0


def fit_xgboost(task: Task, progress: Progress) -> Fit:
    import xgboost

    class Report(xgboost.callback.TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            _report(progress, epoch)
            return False

    examples, labels, weights = _training_set(task)
    training = xgboost.QuantileDMatrix(examples, labels, weight=weights, nthread=1)
    rows = task.fold.validation
    validation = xgboost.DMatrix(task.features[rows], task.labels[rows], nthread=1)
    losses: dict[str, Any] = {}
    booster = xgboost.train(
        {
            **_shared_parameters(task),
            "objective": "binary:logistic",
            # XGBoost counts a leaf's size in hessians, about a quarter for each bar.
            "min_child_weight": _leaf_bars(task) / 4,
        },
        training,
        MAX_ROUNDS,
        evals=[(training, "training"), (validation, "validation")],
        evals_result=losses,
        early_stopping_rounds=PATIENCE,
        verbose_eval=False,
        callbacks=[Report()],
    )
    kept = booster.best_iteration + 1
    booster = booster[:kept]
    gains = booster.get_score(importance_type="total_gain")
    importance = np.array([gains.get(f"f{column}", 0.0) for column in range(examples.shape[1])])
    chances = booster.inplace_predict(task.features[task.asked_rows])
    return Fit(chances, _curve(losses, "logloss"), kept, importance)


def fit_lightgbm(task: Task, progress: Progress) -> Fit:
    import lightgbm

    examples, labels, weights = _training_set(task)
    training = lightgbm.Dataset(examples, labels, weight=weights)
    rows = task.fold.validation
    losses: dict[str, Any] = {}
    booster = lightgbm.train(
        {
            **_shared_parameters(task),
            "objective": "binary",
            # The same number of leaves as XGBoost's trees, but grown where they gain most.
            "max_depth": -1,
            "num_leaves": 2**DEPTH,
            "min_data_in_leaf": _leaf_bars(task),
            "subsample_freq": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        },
        training,
        MAX_ROUNDS,
        valid_sets=[training, training.create_valid(task.features[rows], task.labels[rows])],
        valid_names=["training", "validation"],
        callbacks=[
            lightgbm.record_evaluation(losses),
            lightgbm.early_stopping(PATIENCE, verbose=False),
            lambda state: _report(progress, state.iteration),
        ],
    )
    chances = np.asarray(booster.predict(task.features[task.asked_rows], num_threads=1))
    curve = _curve(losses, "binary_logloss")
    return Fit(chances, curve, booster.best_iteration, booster.feature_importance("gain"))


def _training_set(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return balanced(task.features[task.fold.training], task.labels[task.fold.training], task)


def _shared_parameters(task: Task) -> dict[str, float]:
    return {
        "learning_rate": 0.05,
        "max_depth": DEPTH,
        "subsample": 0.8,
        "colsample_bytree": 0.8,
        "reg_lambda": LEAF_L2 * task.settings.regularisation,
        "seed": task.seed,
        "nthread": 1,
    }


def _leaf_bars(task: Task) -> int:
    """Smaller on short files, which could otherwise never split."""
    bars = min(LEAF_BARS, len(task.fold.training) / 10)
    return max(round(bars * task.settings.regularisation), 1)


def _report(progress: Progress, rounds: int) -> None:
    if rounds % 25 == 0:
        progress(rounds / MAX_ROUNDS, f"round {rounds + 1}")


def _curve(losses: dict[str, Any], metric: str) -> pd.DataFrame:
    curve = pd.DataFrame({part: values[metric] for part, values in losses.items()})
    return curve.assign(step=curve.index + 1)
