"""Transformer blocks with their constant factors folded into the weights."""

from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor, nn

from ...limits import MAX_HORIZON, MAX_LOOKBACK
from ..layers import Attention, Block
from .ops import Affine, Array, History, Ops, Paths

POSITIONS = MAX_LOOKBACK + MAX_HORIZON + 16
"""With room for a vector load that starts at the last position."""


def after_norm(
    norm: nn.RMSNorm, weight: Tensor, bias: Tensor | None = None, gate: Tensor | None = None
) -> Affine:
    return Affine(weight * norm.weight, bias, normed=True, gate=None if gate is None else gate * norm.weight)


def scaled_query(attention: Attention) -> tuple[Tensor, Tensor]:
    scale = (attention.q_proj.out_features // attention.heads) ** -0.5
    return attention.q_proj.weight * scale, attention.q_proj.bias * scale


def keys_and_values(attention: Attention) -> tuple[Tensor, Tensor]:
    k, v = attention.k_proj, attention.v_proj
    return torch.cat([k.weight, v.weight]), torch.cat([k.bias, v.bias])


class FoldedBlock:
    def __init__(self, block: Block, ops: Ops) -> None:
        attention, ffn = block.self_attn, block.ffn
        weight, bias = map(torch.cat, zip(scaled_query(attention), keys_and_values(attention), strict=True))
        self.heads = attention.heads
        self.turns = ops.array(torch.cat(attention.rotary.turns(POSITIONS), 1).T.numpy())
        self.qkv = ops.linear(after_norm(block.norm1, weight, bias))
        self.out = ops.linear(Affine(attention.out_proj.weight, attention.out_proj.bias))
        self.up = ops.linear(after_norm(block.norm2, ffn.w3.weight, gate=ffn.w1.weight))
        self.down = ops.linear(Affine(ffn.w2.weight))

    def finish(self, x: Array, found: Array) -> Array:
        x = self.out(found, plus=x)
        return self.down(self.up(x), plus=x)


class Stack:
    def __init__(self, blocks: nn.Sequential, ops: Ops) -> None:
        self.ops = ops
        self.blocks = [FoldedBlock(cast(Block, block), ops) for block in blocks]

    def read(self, x: Array, states: bool = True) -> tuple[Array, list[History]]:
        """Run over a history, (windows, bars, width). Without `states`, stop at the last keys and values."""
        histories = []
        for block in self.blocks:
            qkv = block.qkv(x)
            histories.append(self.ops.remember(qkv, x.shape[-1], block.heads, block.turns))
            if states or block is not self.blocks[-1]:
                x = block.finish(x, histories[-1].attend(qkv))
        return x, histories

    def extend(self, x: Array, paths: list[Paths]) -> Iterator[Array]:
        """Run over each path's next bars, (windows, bars, samples, width), a few bars at a time."""
        windows, bars, samples, _ = x.shape
        stride = max(1, 2 * self.ops.batch_rows // (windows * samples))
        for start in range(0, bars, stride):
            part = x[:, start : start + stride]
            for block, layer in zip(self.blocks, paths, strict=True):
                qkv = block.qkv(part)
                layer.add(qkv)
                part = block.finish(part, layer.attend(qkv))
            yield part
