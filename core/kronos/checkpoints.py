"""A network as a folder of `config.json` and `model.safetensors`, in the published layout."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import nn

from ..errors import InputError
from .catalogue import read_json
from .config import NetworkConfig, PredictorConfig, TokenizerConfig
from .predictor import Predictor
from .tokenizer import Tokenizer

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"

Config = TypeVar("Config", bound=NetworkConfig)
Network = TypeVar("Network", bound=nn.Module)


def read_tokenizer(folder: Path) -> Tokenizer:
    return _read(folder, TokenizerConfig, Tokenizer)


def read_predictor(folder: Path) -> Predictor:
    return _read(folder, PredictorConfig, Predictor)


def write_network(network: Tokenizer | Predictor, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_text(
        json.dumps(dataclasses.asdict(network.config), indent=2, sort_keys=True)
    )
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(tensors))


def _read(folder: Path, config_type: type[Config], build: Callable[[Config], Network]) -> Network:
    settings = read_json(folder / CONFIG_FILE)
    known = {field.name for field in dataclasses.fields(config_type)}
    try:
        # On the meta device nothing is allocated, and the global random state is left alone.
        with torch.device("meta"):
            network = build(config_type(**{name: settings[name] for name in known & settings.keys()}))
    except (TypeError, ValueError) as error:
        raise InputError(f"{folder / CONFIG_FILE} does not describe a Kronos network: {error}.") from error
    network.load_state_dict(_read_tensors(folder / WEIGHTS_FILE, network.state_dict()), assign=True)
    return network.eval()


def _read_tensors(path: Path, expected: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    try:
        tensors = safetensors.torch.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}.") from error
    for name, wanted in expected.items():
        if name not in tensors:
            raise InputError(f"{path} has no tensor {name}.")
        if tensors[name].shape != wanted.shape:
            raise InputError(
                f"The tensor {name} in {path} has shape {list(tensors[name].shape)}, "
                f"but {CONFIG_FILE} calls for {list(wanted.shape)}."
            )
        tensors[name] = tensors[name].to(wanted.dtype)
        if not tensors[name].sum().isfinite():
            raise InputError(f"The tensor {name} in {path} holds NaN or infinite values.")
    if extra := sorted(tensors.keys() - expected.keys()):
        raise InputError(f"{path} has a tensor {extra[0]}, for which {CONFIG_FILE} has no place.")
    return tensors
