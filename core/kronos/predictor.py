"""The decoder-only transformer that predicts the next bar's coarse token, and then its fine token."""

import torch
from torch import Tensor, nn

from .config import FINE_HEADS, PredictorConfig
from .inputs import CLOCK_SIZES
from .layers import Attention, blocks, rms_norm


def _table(rows: int, width: int) -> nn.Embedding:
    # The default normal start would import torch's compiler, a second's work, on the meta device.
    start = torch.empty(rows, width).uniform_(-1, 1).mul_((3 / width) ** 0.5)
    return nn.Embedding.from_pretrained(start, freeze=False)


class TokenEmbedding(nn.Module):
    def __init__(self, config: PredictorConfig) -> None:
        super().__init__()
        self.scale = config.d_model**0.5
        self.emb_s1 = _table(2**config.s1_bits, config.d_model)
        self.emb_s2 = _table(2**config.s2_bits, config.d_model)
        self.fusion_proj = nn.Linear(2 * config.d_model, config.d_model)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.fusion_proj(torch.cat([self.emb_s1(coarse), self.emb_s2(fine)], -1) * self.scale)


class FineLayer(nn.Module):
    """Lets the fine token depend on the coarse one. Published Kronos samples it with no rotation."""

    def __init__(self, config: PredictorConfig) -> None:
        super().__init__()
        self.cross_attn = Attention(config, FINE_HEADS, rotated=False)
        self.norm = rms_norm(config.d_model)

    def forward(self, states: Tensor, coarse_embedding: Tensor) -> Tensor:
        return self.norm(states + self.cross_attn(coarse_embedding, states))


class Heads(nn.Module):
    def __init__(self, config: PredictorConfig) -> None:
        super().__init__()
        self.proj_s1 = nn.Linear(config.d_model, 2**config.s1_bits)
        self.proj_s2 = nn.Linear(config.d_model, 2**config.s2_bits)


class Predictor(nn.Module):
    def __init__(self, config: PredictorConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = TokenEmbedding(config)
        self.time_emb = nn.ModuleDict(
            {f"{field}_embed": _table(size, config.d_model) for field, size in CLOCK_SIZES.items()}
        )
        self.token_drop = nn.Dropout(config.token_dropout_p)
        self.transformer = blocks(config, config.n_layers)
        self.norm = rms_norm(config.d_model)
        self.dep_layer = FineLayer(config)
        self.head = Heads(config)

    def states(self, coarse: Tensor, fine: Tensor, clock: Tensor) -> Tensor:
        """Tokens (batch, length) and their clock (batch, length, 5) to a state for each position."""
        x = self.embedding(coarse, fine)
        for table, field in zip(self.time_emb.values(), clock.unbind(-1), strict=True):
            x = x + table(field)
        return self.norm(self.transformer(self.token_drop(x)))

    def coarse_logits(self, states: Tensor) -> Tensor:
        return self.head.proj_s1(states)

    def fine_logits(self, states: Tensor, next_coarse: Tensor) -> Tensor:
        """`next_coarse` holds, at each position, the coarse token of the bar after it."""
        return self.head.proj_s2(self.dep_layer(states, self.embedding.emb_s1(next_coarse)))
