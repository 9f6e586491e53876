"""The two networks' shapes. The field names are those of the published `config.json` files."""

from dataclasses import dataclass

BAR_WIDTH = 6
FINE_HEADS = 4
"""The fine token's attention has this many heads in every size."""


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    d_model: int
    n_heads: int
    ff_dim: int
    s1_bits: int = 10
    s2_bits: int = 10
    attn_dropout_p: float = 0.0
    ffn_dropout_p: float = 0.0
    resid_dropout_p: float = 0.0

    def __post_init__(self) -> None:
        self._require_counts(d_model=16384, n_heads=256, ff_dim=65536, s1_bits=16, s2_bits=16)
        if self.d_model % (2 * self.n_heads):
            raise ValueError("d_model must split into n_heads heads of an even size")

    def _require_counts(self, **highest: int) -> None:
        for name, limit in highest.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not 1 <= value <= limit:
                raise ValueError(f"{name} must be a whole number from 1 to {limit}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class TokenizerConfig(NetworkConfig):
    n_enc_layers: int
    n_dec_layers: int
    d_in: int = BAR_WIDTH
    beta: float = 0.05
    gamma0: float = 1.0
    gamma: float = 1.1
    zeta: float = 0.05
    group_size: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_counts(n_enc_layers=256, n_dec_layers=256, group_size=32)
        if self.d_in != BAR_WIDTH:
            raise ValueError(f"d_in must be {BAR_WIDTH}, one for each column of a bar")


@dataclass(frozen=True, kw_only=True)
class PredictorConfig(NetworkConfig):
    n_layers: int
    token_dropout_p: float = 0.0
    learn_te: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_counts(n_layers=256)
        if self.d_model % (2 * FINE_HEADS):
            raise ValueError(f"d_model must be a multiple of {2 * FINE_HEADS}")
        if not self.learn_te:
            raise ValueError("learn_te must be true, as in every published checkpoint")
