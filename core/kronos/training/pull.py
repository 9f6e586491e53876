"""A penalty on the pull to the window mean, for tokenizers whose codes were learned.

A pull of 1% a bar hardly shows in the cross-entropy, so it is slow to be unlearned, yet it rules a forecast.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from ..tokenizer import Tokenizer


@torch.no_grad()
def token_levels(tokenizer: Tokenizer, batches: Iterable[Tensor]) -> Tensor:
    """The mean normalised close of each coarse token, or NaN for one that the batches never use."""
    pairs = [(tokenizer.encode(bars)[0].flatten(), bars[..., 3].flatten()) for bars in batches]
    tokens, closes = (torch.cat(parts) for parts in zip(*pairs, strict=True))
    totals, counts = (tokens.bincount(weights, 2**tokenizer.config.s1_bits) for weights in (closes, None))
    return totals / counts


def pull_loss(log_odds: Tensor, last_tokens: Tensor, last_closes: Tensor, levels: Tensor) -> Tensor:
    """The squared correlation of the expected move with the last close's distance from the window mean.

    `log_odds` has a row for each entry of the next two, which are (windows, bars).
    """
    with torch.autocast(log_odds.device.type, enabled=False):
        known = levels.isfinite().float()
        total, mean = (log_odds.exp() @ torch.stack([known, levels.nan_to_num()], 1)).unbind(1)
    moves = (mean - total * levels.nan_to_num()[last_tokens.flatten()]) * known[last_tokens.flatten()]
    usual_move = last_closes.diff(dim=1, prepend=last_closes[:, :1]).square().mean().sqrt()
    distances = last_closes.flatten()
    return ((moves * distances).mean() / (usual_move * distances.square().mean().sqrt() + 0.01)) ** 2
