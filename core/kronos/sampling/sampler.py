"""Sampling paths: encode the history, draw tokens step by step, decode them.

A window's history is read once and shared by all of its paths. Arrays that differ by path are laid out
as (windows, bars, samples, width).
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ...progress import Progress, part_of
from ..config import BAR_WIDTH, FINE_HEADS
from ..layers import NORM_EPSILON
from ..predictor import Predictor
from ..tokenizer import Tokenizer
from .ops import Affine, Array, Drawing, History, Ops
from .stack import Stack, after_norm, keys_and_values, scaled_query

BATCH_BYTES = 512 * 2**20
"""What one batch may spend on keys and values."""


class TokenTable:
    """A linear layer over a coarse and a fine input, worked out in advance for every token."""

    def __init__(self, layer: nn.Linear, coarse: Tensor, fine: Tensor, ops: Ops) -> None:
        for_coarse, for_fine = layer.weight.split([coarse.shape[1], fine.shape[1]], 1)
        self.coarse = ops.array((coarse @ for_coarse.T + layer.bias).numpy())
        self.fine = ops.array((fine @ for_fine.T).numpy())

    def __call__(self, tokens: Array) -> Array:
        return self.coarse[tokens[..., 0]] + self.fine[tokens[..., 1]]


@dataclass(frozen=True)
class Context:
    """What the predictor made of a history."""

    last_state: Array
    layers: list[History]
    """The transformer's layers, then the fine token's."""


class Sampler:
    @torch.no_grad()
    def __init__(self, tokenizer: Tokenizer, predictor: Predictor, max_context: int, ops: Ops) -> None:
        self.ops, self.max_context, self.tokenizer = ops, max_context, tokenizer
        self.width, self.depth = predictor.config.d_model, predictor.config.n_layers
        self._fold_tokenizer(tokenizer)
        self._fold_predictor(predictor)

    def _fold_tokenizer(self, tokenizer: Tokenizer) -> None:
        ops, config = self.ops, tokenizer.config
        self.embed_bars, self.to_latents, self.to_bars = (
            ops.linear(Affine(layer.weight, layer.bias))
            for layer in (tokenizer.embed, tokenizer.quant_embed, tokenizer.head)
        )
        self.encoder, self.decoder = Stack(tokenizer.encoder, ops), Stack(tokenizer.decoder, ops)
        coarse, fine = (
            tokenizer.code(torch.arange(2**bits), bits) for bits in (config.s1_bits, config.s2_bits)
        )
        self.embed_code = TokenTable(tokenizer.post_quant_embed, coarse, fine, ops)

    def _fold_predictor(self, predictor: Predictor) -> None:
        ops, embedding, head = self.ops, predictor.embedding, predictor.head
        coarse, fine = embedding.emb_s1.weight, embedding.emb_s2.weight
        self.embed_tokens = TokenTable(
            embedding.fusion_proj, coarse * embedding.scale, fine * embedding.scale, ops
        )
        self.clock_tables = [ops.array(table.detach().numpy()) for table in predictor.time_emb.parameters()]
        self.transformer = Stack(predictor.transformer, ops)
        self.norm_weight = ops.array(predictor.norm.weight.detach().numpy())
        self.coarse_head = ops.linear(Affine(head.proj_s1.weight, head.proj_s1.bias))

        attention = predictor.dep_layer.cross_attn
        weight, bias = scaled_query(attention)
        self.fine_queries = ops.array((coarse @ weight.T + bias).numpy())
        self.fine_memory = ops.linear(Affine(*keys_and_values(attention)))
        self.fine_out = ops.linear(Affine(attention.out_proj.weight, attention.out_proj.bias))
        self.fine_head = ops.linear(
            after_norm(predictor.dep_layer.norm, head.proj_s2.weight, head.proj_s2.bias)
        )

    def windows_per_batch(self, lookback: int, horizon: int, samples: int) -> int:
        by_memory = self._bars_per_batch() // (lookback + horizon * samples)
        return max(1, min(self.ops.batch_rows // samples, by_memory))

    def _bars_per_batch(self) -> int:
        return BATCH_BYTES // ((self.depth + 1) * 2 * self.width * 4)

    def sample(
        self, bars: np.ndarray, clock: np.ndarray, luck: np.ndarray, how: Drawing, progress: Progress
    ) -> np.ndarray:
        """Normalised paths, (windows, samples, horizon, 6).

        `bars` is (windows, lookback, 6), `clock` is (windows, lookback + horizon, 5), and `luck` holds a
        uniform number for each token to draw, (windows, samples, horizon, 2).
        """
        ops, lookback = self.ops, bars.shape[1]
        windows, samples, horizon, _ = luck.shape
        paths = np.empty((windows, horizon, samples, BAR_WIDTH), np.float32)
        at_once = max(1, min(ops.batch_rows, self._bars_per_batch() // horizon))
        with ops.running():
            seen = self._encode(bars)
            fields = ops.array(clock)
            times: Array = sum(table[fields[..., field]] for field, table in enumerate(self.clock_tables))
            past = (self.embed_tokens(seen) + times[:, :lookback])[:, -self.max_context :]
            context = self._read(past)
            decoded = self.embed_code(seen[:, max(0, lookback + horizon - self.max_context) :])
            _, decoder_layers = self.decoder.read(decoded, states=False)

            for start in range(0, samples, at_once):
                group = slice(start, start + at_once)
                within = part_of(progress, start / samples, min(1, group.stop / samples))
                group_luck = ops.array(luck[:, group].transpose(2, 3, 0, 1))
                drawn = self._draw_tokens(past, context, times[:, lookback:, None], group_luck, how, within)
                branches = ops.branch(decoder_layers, drawn.shape[2], horizon)
                parts = self.decoder.extend(self.embed_code(drawn), branches)
                paths[:, :, group] = np.concatenate([ops.numpy(self.to_bars(part)) for part in parts], 1)
        return paths.transpose(0, 2, 1, 3)

    def _encode(self, bars: np.ndarray) -> Array:
        states, _ = self.encoder.read(self.embed_bars(self.ops.array(bars)))
        latents = torch.from_numpy(self.ops.numpy(self.to_latents(states)))
        return self.ops.array(torch.stack(self.tokenizer.tokens(latents), -1).numpy())

    def _read(self, past: Array) -> Context:
        x, layers = self.transformer.read(past)
        states = self._normed(x)
        fine_layer = self.ops.remember(self.fine_memory(states), self.width, FINE_HEADS, None)
        return Context(states[:, -1:, None], [*layers, fine_layer])

    def _normed(self, x: Array) -> Array:
        return x * ((x * x).mean(-1)[..., None] + NORM_EPSILON) ** -0.5 * self.norm_weight

    def _draw_tokens(
        self, past: Array, context: Context, times: Array, luck: Array, how: Drawing, progress: Progress
    ) -> Array:
        ops = self.ops
        horizon, _, windows, samples = luck.shape
        drawn = ops.array(np.zeros((windows, horizon, samples, 2), np.int64))
        spare = self.max_context - past.shape[1]
        *layers, fine_layer = ops.branch(context.layers, samples, min(horizon - 1, spare))
        state = context.last_state[:, :, [0] * samples]
        for step in range(horizon):
            progress(step / horizon, "Sampling")
            new = slice(max(0, step - 1), step)
            if step > spare:
                # The oldest bar has left the context, which changes every later state.
                *layers, fine_layer = ops.branch(self._read(past[:, step - spare :]).layers, samples, step)
                new = slice(0, step)
            for x in self.transformer.extend(self.embed_tokens(drawn[:, new]) + times[:, new], layers):
                states = self._normed(x)
                fine_layer.add(self.fine_memory(states))
                state = states[:, -1:]

            coarse = ops.draw(self.coarse_head(state), luck[step, 0], how)
            mixed = self.fine_out(fine_layer.attend(self.fine_queries[coarse]), plus=state)
            drawn[:, step : step + 1, :, 0] = coarse
            drawn[:, step : step + 1, :, 1] = ops.draw(self.fine_head(mixed), luck[step, 1], how)
        return drawn
