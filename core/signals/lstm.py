"""Training the LSTM member within a budget of steps, so that its time barely grows with the file."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from ..progress import Progress, part_of, silent
from .folds import spread
from .member import Fit, Task, balanced, centre_and_scale
from .network import SEQUENCE_BARS, DirectionNetwork

BATCH = 32
DROPOUT = 0.4
DENSE_L2 = 0.01
FIRST_RATE = 2e-4
LAST_RATE = 1e-5
MAX_PASSES = 3
MAX_EXAMPLES = 16_384
CHECKS = 6
PATIENCE = 3
VALIDATION_ROWS = 1024
IMPORTANCE_ROWS = 128
CLIP = 5


def fit_lstm(task: Task, progress: Progress) -> Fit:
    sequences = _sequences(task)
    generator = torch.Generator().manual_seed(task.seed)
    dropout = DROPOUT * task.settings.regularisation
    network = DirectionNetwork(task.features.shape[1], task.settings.attention, dropout, generator)
    if task.earlier_state:
        # The earlier fold saw nothing that lies after this fold's validation bars.
        network.load_state_dict(task.earlier_state)

    curve, kept_step = _train(network, sequences, task, part_of(progress, 0, 0.85))
    logits = _logits(network, sequences, task.asked_rows, part_of(progress, 0.85, 1))
    importance = _sensitivity(network, sequences[spread(task.fold.validation, IMPORTANCE_ROWS)])
    return Fit(logits.softmax(1)[:, 1].numpy(), curve, kept_step, importance, network.state_dict())


def _sequences(task: Task) -> np.ndarray:
    """A view in which row n is the sequence that ends at bar n, scaled by the training bars."""
    centre, scale = centre_and_scale(task.features[task.fold.training])
    scaled = ((task.features - centre) / scale).clip(-CLIP, CLIP)
    scaled[: task.fold.training.start] = 0
    padded = np.pad(scaled, ((SEQUENCE_BARS - 1, 0), (0, 0)))
    return np.lib.stride_tricks.sliding_window_view(padded, SEQUENCE_BARS, axis=0).transpose(0, 2, 1)


def _train(
    network: DirectionNetwork, sequences: np.ndarray, task: Task, progress: Progress
) -> tuple[pd.DataFrame, int]:
    """Leaves the network with the weights that did best on the validation bars."""
    settings = task.settings
    steps = min(settings.lstm_steps, math.ceil(MAX_PASSES * len(task.fold.training) / BATCH))
    steps *= 1 if task.earlier_state else 2
    optimiser = torch.optim.Adam(network.parameters(), FIRST_RATE)
    last_rate = LAST_RATE if settings.schedule == "cosine" else FIRST_RATE
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps, last_rate)
    rows = spread(task.fold.validation, VALIDATION_ROWS)
    checks = {math.ceil(steps * check / CHECKS) for check in range(1, CHECKS + 1)}

    curve, recent = [], []
    best_loss, kept_step, kept, checks_since = math.inf, 0, network.state_dict(), 0
    for step, (examples, labels, weights) in enumerate(_batches(sequences, task, steps), 1):
        progress(step / steps, f"step {step} of at most {steps}")
        network.train()
        loss = (cross_entropy(network(examples), labels, reduction="none") * weights).mean()
        optimiser.zero_grad()
        (loss + DENSE_L2 * settings.regularisation * network.dense_penalty()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        recent.append(loss.item())
        if step not in checks:
            continue

        logits = _logits(network, sequences, rows, silent)
        held_out = cross_entropy(logits, torch.from_numpy(task.labels[rows])).item()
        curve.append({"step": step, "training": np.mean(recent), "validation": held_out})
        recent = []
        checks_since += 1
        if held_out < best_loss:
            best_loss, kept_step, kept, checks_since = held_out, step, copy.deepcopy(network.state_dict()), 0
        if checks_since == PATIENCE:
            break
    network.load_state_dict(kept)
    return pd.DataFrame(curve), kept_step


def _batches(sequences: np.ndarray, task: Task, steps: int) -> Iterator[list[torch.Tensor]]:
    """Random training sequences, none twice before all have had a turn."""
    random = np.random.default_rng(task.seed)
    while steps:
        rows = random.permutation(task.fold.training)[:MAX_EXAMPLES]
        columns = balanced(sequences[rows], task.labels[rows], task)
        order = random.permutation(len(columns[0]))
        for start in range(0, len(order) - BATCH + 1, BATCH)[:steps]:
            yield [torch.from_numpy(column[order[start : start + BATCH]]).contiguous() for column in columns]
            steps -= 1


@torch.no_grad()
def _logits(
    network: DirectionNetwork, sequences: np.ndarray, rows: np.ndarray, progress: Progress
) -> torch.Tensor:
    network.eval()
    parts = []
    for start in range(0, len(rows), 4 * BATCH):
        progress(start / len(rows), "predicting")
        parts.append(network(torch.from_numpy(sequences[rows[start : start + 4 * BATCH]]).contiguous()))
    return torch.cat(parts)


def _sensitivity(network: DirectionNetwork, examples: np.ndarray) -> np.ndarray:
    """Gradient times input: how far each feature moves the log odds, to first order."""
    inputs = torch.from_numpy(examples).contiguous().requires_grad_()
    (gradient,) = torch.autograd.grad(network.eval()(inputs).diff().sum(), inputs)
    return (gradient * inputs.detach()).sum(1).abs().mean(0).numpy()
