"""A model as bytes, for workers that share no disk with us and may have no way to download it."""

import tempfile
import threading
from pathlib import Path
from typing import Any

from cachetools import LRUCache, cached

from ..kronos.catalogue import ModelFacts
from ..kronos.checkpoints import read_predictor, read_tokenizer, write_network
from ..kronos.devices import pick_device
from ..kronos.model import Kronos

Parcel = dict[str, Any]


def identity(model: Kronos) -> tuple[object, ...]:
    """The name and the date appear in a row's warnings."""
    return model.digest, model.name, model.trained_until


def pack(model: Kronos) -> Parcel:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_network(model.tokenizer, folder / "tokenizer")
        write_network(model.predictor, folder / "predictor")
        files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.glob("*/*")}
    return {"identity": identity(model), "max_context": model.max_context, "files": files}


@cached(LRUCache(2), lambda parcel, device: (parcel["identity"], device), condition=threading.Condition())
def unpack(parcel: Parcel, device: str) -> Kronos:
    """Once for each process, however many threads ask."""
    _, name, trained_until = parcel["identity"]
    # Windows cannot delete weights that are still mapped into memory.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        for path, content in parcel["files"].items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(content)
        tokenizer, predictor = read_tokenizer(folder / "tokenizer"), read_predictor(folder / "predictor")
    facts = ModelFacts(parcel["max_context"], trained_until)
    return Kronos(name, tokenizer, predictor, facts, pick_device(device))
