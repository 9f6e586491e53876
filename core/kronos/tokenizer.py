"""The binary spherical quantiser that turns a normalised bar into a coarse and a fine token, and back."""

import torch
from torch import Tensor, nn

from .config import TokenizerConfig
from .layers import blocks


class Tokenizer(nn.Module):
    def __init__(self, config: TokenizerConfig) -> None:
        super().__init__()
        self.config = config
        self.bits = config.s1_bits + config.s2_bits
        self.embed = nn.Linear(config.d_in, config.d_model)
        self.encoder = blocks(config, config.n_enc_layers - 1)
        self.quant_embed = nn.Linear(config.d_model, self.bits)
        self.post_quant_embed_pre = nn.Linear(config.s1_bits, config.d_model)
        self.post_quant_embed = nn.Linear(self.bits, config.d_model)
        self.decoder = blocks(config, config.n_dec_layers - 1)
        self.head = nn.Linear(config.d_model, config.d_in)

        # Nothing here reads these two, but the published layout has them.
        unused = nn.Module()
        unused.register_buffer("basis", 2 ** torch.arange(self.bits, device="cpu").flip(0))
        unused.register_buffer("group_basis", 2 ** torch.arange(config.group_size, device="cpu").flip(0))
        self.tokenizer = nn.ModuleDict({"bsq": unused})

    def latents(self, bars: Tensor) -> Tensor:
        """(batch, length, 6) to (batch, length, bits). A bit is 1 where its number is above 0."""
        return self.quant_embed(self.encoder(self.embed(bars)))

    def tokens(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The coarse and the fine tokens, least significant bit first."""
        coarse, fine = (
            (part.long() << torch.arange(part.shape[-1], device=part.device)).sum(-1)
            for part in (latents > 0).split([self.config.s1_bits, self.config.s2_bits], -1)
        )
        return coarse, fine

    def code(self, tokens: Tensor, bits: int) -> Tensor:
        """One token's part of the point on the unit sphere that a bar stands for."""
        ones = (tokens[..., None] >> torch.arange(bits, device=tokens.device)) & 1
        return (2 * ones - 1) * self.bits**-0.5

    def encode(self, bars: Tensor) -> tuple[Tensor, Tensor]:
        return self.tokens(self.latents(bars))

    def decode(self, coarse: Tensor, fine: Tensor) -> Tensor:
        code = torch.cat([self.code(coarse, self.config.s1_bits), self.code(fine, self.config.s2_bits)], -1)
        return self.head(self.decoder(self.post_quant_embed(code)))
