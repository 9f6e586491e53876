"""The networks that a run begins with, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...bars.series import PriceSeries
from ...errors import InputError
from ...progress import Progress
from ..inputs import CLIP
from ..loading import load_kronos
from ..model import Kronos
from ..predictor import Predictor
from ..tokenizer import Tokenizer
from . import grid, scratch
from .corpus import split_by_time
from .plan import FINE_TUNING, FINE_TUNING_ON_GRID, FROM_SCRATCH, SCRATCH, Plan, Recipe
from .windows import Windows

GRID_BATCHES = 100


@dataclass(frozen=True)
class Start:
    tokenizer: Tokenizer
    predictor: Predictor
    context: int
    recipe: Recipe
    windows: Windows
    base: Kronos | None


def start_for(seen: Sequence[PriceSeries], plan: Plan, progress: Progress) -> Start:
    if plan.base == SCRATCH:
        return _from_scratch(seen, plan)
    base = load_kronos(plan.base, "cpu", progress)
    on_grid = base.tokenizer.config == grid.CONFIG
    if on_grid and plan.train_tokenizer:
        raise InputError(
            f"The tokenizer of {base.name} is a fixed grid, which training would only blur. "
            "Train the predictor alone (without --train-tokenizer)."
        )
    predictor = base.predictor
    if not plan.train_tokenizer:
        # The tokens keep their meaning, and a few series would move only the rows that they happen to use.
        for part in predictor.embedding, predictor.head, predictor.time_emb:
            part.requires_grad_(False)
    recipe = FINE_TUNING_ON_GRID if on_grid else FINE_TUNING
    # Wider networks need smaller steps.
    rate = recipe.learning_rate * min(1, (128 / predictor.config.d_model) ** 2)
    recipe = replace(recipe, learning_rate=plan.learning_rate or rate)
    windows = _windows(seen, recipe, base.max_context, on_grid)
    return Start(base.tokenizer, predictor, base.max_context, recipe, windows, base)


def _from_scratch(seen: Sequence[PriceSeries], plan: Plan) -> Start:
    recipe = replace(FROM_SCRATCH, learning_rate=plan.learning_rate or FROM_SCRATCH.learning_rate)
    if plan.train_tokenizer:
        recipe = replace(recipe, drift_penalty=0.0, fine_share=1.0)
    windows = _windows(seen, recipe, scratch.CONTEXT, on_grid=not plan.train_tokenizer)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(plan.seed)
        if plan.train_tokenizer:
            tokenizer, predictor = Tokenizer(scratch.LEARNED_TOKENIZER), Predictor(scratch.PREDICTOR)
        else:
            rng = np.random.default_rng(plan.seed)
            tokenizer = grid.fit_grid_tokenizer(windows.draw(rng).bars for _ in range(GRID_BATCHES))
            predictor = scratch.grid_predictor()
    return Start(tokenizer, predictor, scratch.CONTEXT, recipe, windows, None)


def _windows(seen: Sequence[PriceSeries], recipe: Recipe, context: int, on_grid: bool) -> Windows:
    splits = [split_by_time(series, recipe.validation_share) for series in seen]
    return Windows(splits, recipe, context, grid.REACH if on_grid else CLIP)
