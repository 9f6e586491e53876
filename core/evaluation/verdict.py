"""The evidence in plain sentences: on price, direction, volatility and bands."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..forecasters.names import LABELS
from .bias import pull_of
from .scores import point_scores, price_p_value
from .significance import FEWEST_WINDOWS, enough, overlap_of, p_coverage, p_lower

LEVEL = 0.05
"""The most often that a verdict may claim any skill where there is none."""
CLAIMS = 4
"""Price, raw and calibrated; direction; volatility. They share the level, as several lookbacks do."""
SMALLEST_GAIN = 0.01
"""A test can be sure of a difference in error that is too small to be of any use."""
VOLATILITY_BASELINES = "persistence", "garch", "har", "lightgbm"

Outcome = Literal["better", "worse", "no evidence", "sound", "too narrow", "too wide"]


@dataclass(frozen=True)
class Finding:
    topic: str
    outcome: Outcome
    text: str
    lookback: int


def findings(windows: pd.DataFrame, samples: int) -> list[Finding]:
    """From `metrics.by_window`. A topic whose forecasters were not run is left out."""
    level = LEVEL / CLAIMS / windows["lookback"].nunique()
    found = []
    for lookback in windows["lookback"].unique():
        same = windows[windows["lookback"] == lookback]
        each = {str(name): own for name, own in same.groupby("forecaster", sort=False)}
        kronos = [each[name] for name in ("kronos", "kronos_raw") if name in each]
        rivals = {name: each[name] for name in VOLATILITY_BASELINES if name in each}
        if not kronos:
            continue
        topics = {
            "Price": _price(kronos, level, samples),
            "Direction": _direction(kronos[-1], level),
            **({"Volatility": _volatility(kronos[0], rivals, level)} if rivals else {}),
            "Bands": _bands(kronos, samples),
        }
        found += [Finding(topic, outcome, text, int(lookback)) for topic, (outcome, text) in topics.items()]
    return found


def as_text(found: list[Finding], windows: pd.DataFrame) -> str:
    if not found:
        return "Kronos was not among the forecasters, so there is no verdict."
    several = len({finding.lookback for finding in found}) > 1
    lines = [f"{each.topic}{f' at lookback {each.lookback}' * several}: {each.text}" for each in found]
    return "\n".join([*lines, caveat(windows)])


def caveat(windows: pd.DataFrame) -> str:
    distinct = windows.drop_duplicates("origin").sort_values("origin")
    count = f"{len(distinct)} {'overlapping ' * (overlap_of(distinct) > 1)}window{'s' * (len(distinct) > 1)}"
    if not enough(distinct):
        return f"With {count}, no test is made: that takes {FEWEST_WINDOWS} separate windows."
    return (
        f"This rests on {count}. The tests share a {LEVEL:.0%} chance of claiming skill where there is none."
    )


def _outcome(p_better: float, p_worse: float, level: float) -> Outcome:
    return "better" if p_better < level else "worse" if p_worse < LEVEL / 2 else "no evidence"


def _is_raw(windows: pd.DataFrame) -> bool:
    return windows["forecaster"].iloc[0] == "kronos_raw"


def _label(windows: pd.DataFrame) -> str:
    return "raw Kronos" if _is_raw(windows) else "calibrated Kronos"


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _price(kronos: list[pd.DataFrame], level: float, samples: int) -> tuple[Outcome, str]:
    outcomes, sentences = [], []
    for windows in kronos:
        ratio, p_value = point_scores(windows)["mae_ratio"], price_p_value(windows)
        if np.isnan(ratio):
            return (
                "no evidence",
                "The price never moved after these origins, so there is no evidence either way.",
            )
        # The median of a few paths is noisy, which even a perfect model pays for.
        noise = (1 + np.pi / 2 / samples) ** 0.5 if _is_raw(windows) else 1
        p_worse = 1 - price_p_value(windows, noise) if ratio > noise + SMALLEST_GAIN else 1
        outcome = _outcome(p_value if ratio < 1 - SMALLEST_GAIN else 1, p_worse, level)
        judged = f"{_label(windows)} is {outcome} than repeating the last close"
        if outcome == "no evidence":
            judged = f"no evidence either way between {_label(windows)} and repeating the last close"
        alone = f"; the noise of {samples} paths alone gives {noise:.3f}" * (noise > 1 and ratio > 1)
        outcomes.append(outcome)
        sentences.append(_sentence(f"{judged} ({ratio:.3f} times the error{alone})."))
    if (pull := pull_of(kronos[-1])).is_pulled:
        sentences.append(
            f"{_sentence(_label(kronos[-1]))} is pulled to the window mean "
            f"(correlation {pull.correlation:+.2f}, against {pull.actual_correlation:+.2f} for real moves)."
        )
    return outcomes[0], " ".join(sentences)


def _direction(windows: pd.DataFrame, level: float) -> tuple[Outcome, str]:
    """Calibration shrinks the drift and keeps its sign, so one test serves for raw and calibrated."""
    called = windows[(windows["predicted_move"] != 0) & (windows["actual_move"] != 0)]
    if called.empty:
        return "no evidence", "There was no move to call, so there is no evidence either way."
    rose, overlap = called["actual_move"] > 0, overlap_of(called)
    wrong = (called["predicted_move"] > 0) != rose
    # It must beat always saying up and always saying down, or a rising market would pass for skill.
    p_better = np.max([p_lower(wrong, rose != always, overlap) for always in (True, False)])
    outcome = _outcome(p_better, p_lower(~wrong, wrong, overlap), level)
    usual = (
        f"{max(rose.mean(), 1 - rose.mean()):.0%} for always saying {'up' if rose.mean() >= 0.5 else 'down'}"
    )
    lead = {"better": "Better than a constant guess", "worse": "Worse than a coin"}.get(
        outcome, "No evidence either way"
    )
    return outcome, f"{lead}: Kronos called {1 - wrong.mean():.0%} of moves, against {usual}."


def _volatility(windows: pd.DataFrame, rivals: dict[str, pd.DataFrame], level: float) -> tuple[Outcome, str]:
    """Repeating the last horizon's variance is easy to beat, so better means better than every baseline."""
    own, overlap = windows.set_index("origin")["qlike"], overlap_of(windows)
    losses = {name: rival.set_index("origin")["qlike"].reindex(own.index) for name, rival in rivals.items()}
    ratios = {name: own[loss.notna()].sum() / loss.sum() for name, loss in losses.items() if loss.sum() > 0}
    if not ratios:
        return "no evidence", "The price never moved after these origins, so there is no evidence either way."
    # A baseline with a few huge losses is far worse on average, yet makes a noisy test; the cap steadies it.
    cap = 2 * own.max()
    p_values = np.array([p_lower(own, losses[name].clip(upper=cap), overlap) for name in ratios])
    outcome = _outcome(p_values.max(), (1 - p_values.max()) * len(p_values), level)
    best = max(ratios, key=ratios.__getitem__)
    rival = "the naive forecast" if best == "persistence" else LABELS[best]
    lead = {"better": "Better than every baseline", "worse": "Worse than a baseline"}.get(
        outcome, "No evidence either way"
    )
    naive = point_scores(windows)["vol_mae_ratio"]
    return outcome, (
        f"{lead}: the QLIKE loss of {_label(windows)} is {ratios[best]:.2f} times that of the "
        f"best baseline, {rival}."
        + f" Its absolute error is {naive:.2f} times the naive forecast's."
        * bool(np.isfinite(naive))
    )


def _bands(kronos: list[pd.DataFrame], samples: int) -> tuple[Outcome, str]:
    outcomes: list[Outcome] = []
    sentences = []
    for windows in kronos:
        covered = windows["covered_90"]
        # The whole range of n paths holds (n - 1) / (n + 1) of outcomes.
        level = min(0.9, (samples - 1) / (samples + 1)) if _is_raw(windows) else 0.9
        p_narrow, p_wide = p_coverage(covered, level, overlap_of(windows))
        outcome: Outcome = "no evidence" if np.isnan(p_narrow) or level < 0.9 else "sound"
        if min(p_narrow, p_wide) < LEVEL / 2:
            outcome = "too narrow" if p_narrow < p_wide else "too wide"
        remark = {"no evidence": "", "sound": ", within chance of its level"}.get(
            outcome, f", so it is {outcome}"
        )
        remark += f" ({samples} paths can reach only {level:.0%})" * (level < 0.9)
        outcomes.append(outcome)
        sentences.append(f"The 90% band of {_label(windows)} held {covered.mean():.0%} of closes{remark}.")
    return outcomes[0], " ".join(sentences)
