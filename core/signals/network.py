"""The LSTM member's layers.

All its randomness comes from the generator it is given. Torch's global one is shared between browser tabs, so
it is neither read nor advanced.
"""

import torch
from torch import Tensor, nn

SEQUENCE_BARS = 90
HEADS = 4
HEAD_WIDTH = 32


class DirectionNetwork(nn.Module):
    def __init__(self, features: int, attention: bool, dropout: float, generator: torch.Generator) -> None:
        super().__init__()
        self.dropout = dropout
        self.generator = generator
        self.attends = attention
        width = HEADS * HEAD_WIDTH
        # On the meta device the layers' own initialisation draws nothing.
        self.wide = nn.LSTM(features, 128, batch_first=True, bidirectional=True, device="meta")
        self.narrow = nn.LSTM(256, 64, batch_first=True, bidirectional=True, device="meta")
        # Built even when unused, so that an ablation starts the other layers from the same weights.
        self.attention = nn.MultiheadAttention(width, HEADS, batch_first=True, device="meta")
        self.norm = nn.LayerNorm(width, device="meta")
        self.summary = nn.LSTM(width, 32, batch_first=True, device="meta")
        self.dense = nn.ModuleList([nn.Linear(32, 64, device="meta"), nn.Linear(64, 32, device="meta")])
        self.classes = nn.Linear(32, 2, device="meta")
        self.to_empty(device="cpu")
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter, generator=generator)
            else:
                nn.init.zeros_(parameter)
        nn.init.ones_(self.norm.weight)

    def forward(self, sequences: Tensor) -> Tensor:
        """(batch, bars, features) to the two classes' logits. Both directions end at the signal's bar."""
        hidden = self._drop(self.wide(sequences)[0])
        hidden = self._drop(self.narrow(hidden)[0])
        if self.attends:
            hidden = hidden + self.attention(hidden, hidden, hidden, need_weights=False)[0]
        hidden = self.summary(self.norm(hidden))[0][:, -1]
        for layer in self.dense:
            hidden = self._drop(layer(hidden).relu())
        return self.classes(hidden)

    def dense_penalty(self) -> Tensor:
        return torch.stack([layer.get_parameter("weight").square().sum() for layer in self.dense]).sum()

    def _drop(self, hidden: Tensor) -> Tensor:
        if not self.training:
            return hidden
        # One mask for all the bars of a sequence: the recurrent form of dropout, and 90 times fewer draws.
        shape = (len(hidden), *[1] * (hidden.dim() - 2), hidden.shape[-1])
        kept = torch.rand(shape, generator=self.generator) >= self.dropout
        return hidden * (kept / (1 - self.dropout))
