"""The fast sampler: one piece of logic (`sampler`, `stack`) over a few operations (`ops`)."""

import torch

from ..predictor import Predictor
from ..tokenizer import Tokenizer
from .ops import Drawing, Ops
from .sampler import Sampler

__all__ = ["Drawing", "Sampler", "sampler_for"]


def sampler_for(
    tokenizer: Tokenizer, predictor: Predictor, max_context: int, device: torch.device
) -> Sampler:
    ops: Ops
    if device.type == "cpu":
        from .cpu.ops import CpuOps

        ops = CpuOps()
    else:
        from .torch_ops import TorchOps

        ops = TorchOps(device)
    return Sampler(tokenizer, predictor, max_context, ops)
