"""A whole training run: from bars and a plan to a model folder."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...bars.series import PriceSeries
from ...progress import Progress, part_of, silent
from ..catalogue import FORMAT_VERSION
from ..devices import pick_device
from .corpus import cut_off
from .draft import Draft
from .losses import predictor_loss, tokenizer_loss
from .plan import SCRATCH, Plan
from .precision import low_precision
from .pull import token_levels
from .scratch import fold_tables
from .stage import Check, Diverged, Stage
from .start import Start, start_for
from .windows import Batch

TOKENIZER_SHARE = 0.3
LEVEL_BATCHES = 30
SAVE_SECONDS = 3.0
VALIDATION_WORK = 4e10
"""Validation bars times the predictor's weights, so that a check costs about the same for every size."""
MOST_VALIDATION_BARS = 60_000


@dataclass(frozen=True)
class Trained:
    folder: Path
    steps: int
    checks: list[Check]
    first: Check
    kept: Check
    """With `first`, the predictor's checks at the start and for the weights that were written."""
    last_seen: pd.Timestamp

    def describe(self) -> str:
        before, after = self.first.validation_loss, self.kept.validation_loss
        return (
            f"It has the weights of step {self.kept.step:,} of {self.checks[-1].step:,}, where the "
            f"validation loss had {'fallen' if after < before else 'risen'} from {before:.3f} to {after:.3f}."
        )


def train(
    series: Sequence[PriceSeries],
    out: str | Path,
    plan: Plan,
    *,
    overwrite: bool = False,
    device: str = "auto",
    progress: Progress = silent,
    on_check: Callable[[Check], None] = lambda check: None,
    on_resume: Callable[[int], None] = lambda step: None,
) -> Trained:
    """Write a model to the folder `out`. Called again after a stop or a kill, it carries on from there."""
    seen, chosen_device = cut_off(series, plan.until), pick_device(device)
    draft = Draft(Path(out).expanduser().resolve(), overwrite)
    with draft.held():
        start = start_for(seen, plan, part_of(progress, 0, 0))
        base_digest = start.base.digest if start.base else SCRATCH
        facts = plan, start.recipe, base_digest, [one.digest for one in seen]
        fingerprint = hashlib.sha256(repr(facts).encode()).hexdigest()
        stages = _stages(start, plan, chosen_device)
        if saved := draft.load(fingerprint):
            for stage, state in zip(stages, saved, strict=True):
                stage.restore(state)
            on_resume(sum(stage.tally.steps for stage in stages))

        def save() -> None:
            draft.save(fingerprint, [stage.state() for stage in stages])

        try:
            _run(stages, start, plan, save, progress, on_check)
        except Diverged:
            draft.forget()
            raise
        last = stages[-1]
        assert last.best, "a finished stage has been checked"
        trained = Trained(
            draft.out,
            sum(stage.tally.steps for stage in stages),
            [check for stage in stages for check in stage.checks],
            last.checks[0],
            last.best,
            max(one.bars.index[-1] for one in seen),
        )
        fold_tables(start.predictor)
        draft.publish(start.tokenizer, start.predictor, _record(seen, plan, start, trained))
    return trained


def _stages(start: Start, plan: Plan, device: torch.device) -> list[Stage]:
    # Evaluation mode turns dropout off: it is slow on a CPU, and the checks guard against overfitting.
    tokenizer, predictor = start.tokenizer.to(device).eval(), start.predictor.to(device).eval()
    recipe = start.recipe

    @cache
    def levels() -> Tensor:
        """Not before the predictor's first step, since the tokenizer may be trained first."""
        rng = np.random.default_rng(plan.seed)
        return token_levels(
            tokenizer, (start.windows.draw(rng).bars.to(device) for _ in range(LEVEL_BATCHES))
        )

    def training_loss(batch: Batch) -> Tensor:
        known_levels = levels() if recipe.pull_penalty else None
        with low_precision(device):
            return predictor_loss(predictor, tokenizer, batch, recipe, known_levels)

    def validation_loss(batch: Batch) -> Tensor:
        with low_precision(device):
            return predictor_loss(predictor, tokenizer, batch)

    def reconstruction(batch: Batch) -> Tensor:
        return tokenizer_loss(tokenizer, batch)

    share, rate = TOKENIZER_SHARE if plan.train_tokenizer else 0, recipe.learning_rate
    first = [Stage("tokenizer", tokenizer, reconstruction, reconstruction, rate, share)] if share else []
    return [*first, Stage("predictor", predictor, training_loss, validation_loss, rate, 1 - share)]


def _run(
    stages: list[Stage],
    start: Start,
    plan: Plan,
    save: Callable[[], None],
    progress: Progress,
    on_check: Callable[[Check], None],
) -> None:
    size = sum(weight.numel() for weight in start.predictor.parameters())
    validation = start.windows.validation(min(MOST_VALIDATION_BARS, int(VALIDATION_WORK / size)))
    before, next_save = 0.0, time.monotonic() + SAVE_SECONDS
    for stage in stages:
        told = 0
        for done in stage.run(plan, start.windows, validation):
            for check in stage.checks[told:]:
                on_check(check)
            told = len(stage.checks)
            try:
                progress(
                    before + done * stage.share, f"Training the {stage.name}, step {stage.tally.steps:,}"
                )
            except BaseException:
                save()
                raise
            if (now := time.monotonic()) > next_save:
                save()
                # A large model takes seconds to save, so it is saved less often.
                next_save = time.monotonic() + max(SAVE_SECONDS, 30 * (time.monotonic() - now))
        before += stage.share


def _record(seen: list[PriceSeries], plan: Plan, start: Start, trained: Trained) -> dict[str, Any]:
    inherited = start.base.trained_until if start.base else None
    return {
        "format_version": FORMAT_VERSION,
        "max_context": start.context,
        "base_model": start.base.name if start.base else SCRATCH,
        "base_trained_until": inherited and inherited.isoformat(),
        "last_seen": trained.last_seen.isoformat(),
        # What the base model saw has not been unlearned, so evaluation must warn about it too.
        "trained_until": max(trained.last_seen, inherited or trained.last_seen).isoformat(),
        "settings": {
            "until": plan.until and plan.until.isoformat(),
            "minutes": plan.minutes,
            "steps": plan.steps,
            "seed": plan.seed,
            "train_tokenizer": plan.train_tokenizer,
            **asdict(start.recipe),
        },
        "steps_taken": trained.steps,
        "kept_step": trained.kept.step,
        "validation_loss": {"before": trained.first.validation_loss, "after": trained.kept.validation_loss},
        "series": [
            {
                "name": one.name,
                "bars": len(one.bars),
                "first": one.bars.index[0].isoformat(),
                "last": one.bars.index[-1].isoformat(),
            }
            for one in seen
        ],
    }
