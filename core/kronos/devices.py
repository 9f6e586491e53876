"""Choosing where the networks run."""

import torch

from ..errors import InputError


def pick_device(name: str = "auto") -> torch.device:
    """`auto` takes CUDA or MPS where there is one, and otherwise the CPU."""
    gpus = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if name == "auto":
        return torch.device(next((kind for kind, count in gpus.items() if count), "cpu"))
    present = ["cpu", *(kind for kind, count in gpus.items() if count)]
    present += [f"cuda:{index}" for index in range(gpus["cuda"])]
    if name not in present:
        raise InputError(f"This machine has no device {name!r}. Choose auto or {' or '.join(present)}.")
    return torch.device(name)
