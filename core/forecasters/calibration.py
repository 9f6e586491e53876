"""Learning, from windows that have ended, how far to trust a model's drift and spread.

Every estimate starts from a prior and moves as evidence comes in, so a short file gets the prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

CHANCE_OF_SKILL = 0.05
"""Before any evidence, the chance that some of the drift is real; then any share of it is as likely."""
PRIOR_WEIGHTS = np.array([0.25, 0.1])
"""Of the model's variance and GARCH's. HAR has the rest."""
WEIGHT_RIDGE = 40.0
OFFSET_PRIOR_WINDOWS = 10
LEVEL_PRIOR_WINDOWS = 60
SPREAD_PRIOR_WINDOWS = 80
TAIL_FREEDOM = 6
PRIOR_SPREAD = 0.8
"""The scale of the t distribution, for a move of unit expected variance."""
_MEAN_ABSOLUTE_T = 0.9186
_FARTHEST_OPINION = 3.0


@dataclass(frozen=True)
class Opinions:
    """What was forecast at an origin. In `learn`, each field has a leading axis of windows."""

    drift: np.ndarray
    """The model's median log move at each step."""
    steps: np.ndarray
    """HAR's expected squared return at each step."""
    variances: np.ndarray
    """The model's expected variance and GARCH's, which is NaN where its fit failed."""

    @property
    def disagreement(self) -> np.ndarray:
        """Each variance against HAR's, in logs."""
        ratios = np.log(self.variances / self.steps.sum(-1, keepdims=True))
        return ratios.clip(-_FARTHEST_OPINION, _FARTHEST_OPINION)


@dataclass(frozen=True)
class VarianceBlend:
    weights: np.ndarray
    offsets: np.ndarray
    """How far each opinion usually is from HAR's. Only departures from that count."""

    def steps(self, opinions: Opinions) -> np.ndarray:
        shift = np.nan_to_num(opinions.disagreement - self.offsets) @ self.weights
        return opinions.steps * np.exp(shift)[..., None]


@dataclass(frozen=True)
class Calibration:
    windows: int
    drift_kept: float
    blend: VarianceBlend
    level: float
    """Realised variance over the blend's."""
    spread: float

    def deviations(self, opinions: Opinions, levels: np.ndarray) -> np.ndarray:
        """The log move at each quantile level and step, around the drift: (levels, horizon)."""
        scale = self.spread * np.sqrt(self.blend.steps(opinions).cumsum())
        return special.stdtrit(TAIL_FREEDOM, levels)[:, None] * scale


def learn(opinions: Opinions, moves: np.ndarray) -> Calibration:
    """`moves` holds the actual log moves, (windows, horizon)."""
    realised = np.square(np.diff(moves, prepend=0)).sum(1)
    blend = _blend(opinions, realised)
    steps = blend.steps(opinions)
    ratios = (realised / steps.sum(1)).clip(0.01, 8)
    scales = np.sqrt(steps.cumsum(1))
    surprises = (moves / scales).clip(-4, 4)

    def settled(values: np.ndarray, prior: float, prior_windows: int) -> float:
        return float((values.sum() + prior * prior_windows) / (len(values) + prior_windows))

    return Calibration(
        windows=len(moves),
        drift_kept=_drift_kept(opinions.drift / scales, surprises),
        blend=blend,
        level=settled(ratios, 1, LEVEL_PRIOR_WINDOWS),
        spread=settled(abs(surprises).mean(1) / _MEAN_ABSOLUTE_T, PRIOR_SPREAD, SPREAD_PRIOR_WINDOWS),
    )


def _blend(opinions: Opinions, realised: np.ndarray) -> VarianceBlend:
    """A ridge regression of HAR's errors on the others' disagreement with it."""
    count = len(realised)
    if not count:
        return VarianceBlend(np.zeros(2), np.zeros(2))
    disagreement = opinions.disagreement
    offsets = np.nansum(disagreement, 0) / np.isfinite(disagreement).sum(0).clip(1)
    views = np.nan_to_num(disagreement - offsets)
    errors = np.log((realised / opinions.steps.sum(1)).clip(0.02, 20))
    errors = errors - errors.mean()
    precision = 1 / (errors.var() + 0.05)
    weights = np.linalg.solve(
        precision * views.T @ views + WEIGHT_RIDGE * np.eye(2),
        precision * views.T @ errors + WEIGHT_RIDGE * PRIOR_WEIGHTS,
    ).clip(0)
    return VarianceBlend(weights / max(1, weights.sum()) * count / (count + OFFSET_PRIOR_WINDOWS), offsets)


def _drift_kept(drift: np.ndarray, surprises: np.ndarray) -> float:
    """The posterior mean of the share of the drift that comes true. A window's steps count as one draw."""
    shares = np.linspace(0, 1, 101)
    agreement, size = ((drift * other).mean(1).sum() for other in (surprises, drift))
    prior = np.where(shares == 0, 1 - CHANCE_OF_SKILL, CHANCE_OF_SKILL / 100)
    return float(special.softmax(np.log(prior) + shares * agreement - shares**2 * size / 2) @ shares)
