"""A run's hidden working folder, beside its model's: the state to resume from, and then the model itself."""

import io
import json
import os
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import torch

from ...errors import InputError
from ...files import write_atomically
from ..checkpoints import write_network
from ..predictor import Predictor
from ..tokenizer import Tokenizer

MODEL_ENTRIES = {"predictor", "tokenizer", "model.json"}


def check_destination(out: Path, overwrite: bool) -> None:
    with _writing(out):
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. A model needs a folder of its own.")
        entries = {entry.name for entry in out.iterdir()} if out.exists() else set()
    if others := sorted(entries - MODEL_ENTRIES):
        raise InputError(f"{out} holds {others[0]}, which is no part of a model. Choose a new folder.")
    if entries and not overwrite:
        raise InputError(
            f"{out} already holds a model. Choose another name, or ask to replace it (--overwrite)."
        )


class Draft:
    def __init__(self, out: Path, overwrite: bool) -> None:
        self.out, self.overwrite = out, overwrite
        self.folder = out.with_name(f".{out.name}.draft")
        self.state_file, self.replaced = self.folder / "state.pt", self.folder / "replaced"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps a second run from the same destination. The lock ends with the process, however it ends."""
        lock = filelock.FileLock(self.folder / "lock", blocking=False)
        with _writing(self.out):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout as error:
                raise InputError(f"Another run is already training into {self.out}.") from error
        try:
            with _writing(self.out):
                self._put_back()
            check_destination(self.out, self.overwrite)
            yield
        finally:
            lock.release()
            if not self.state_file.exists() and not self.replaced.exists():
                shutil.rmtree(self.folder, ignore_errors=True)

    def load(self, fingerprint: str) -> list[dict[str, Any]] | None:
        """The stages' states, if a run with the same bars, base and settings left any."""
        with suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            saved = torch.load(self.state_file, map_location="cpu", weights_only=True)
            if saved["fingerprint"] == fingerprint:
                return saved["stages"]
        return None

    def save(self, fingerprint: str, stages: list[dict[str, Any]]) -> None:
        content = io.BytesIO()
        torch.save({"fingerprint": fingerprint, "stages": stages}, content)
        write_atomically(self.state_file, content.getvalue())

    def forget(self) -> None:
        self.state_file.unlink(missing_ok=True)

    def publish(self, tokenizer: Tokenizer, predictor: Predictor, record: dict[str, Any]) -> None:
        """The model appears whole, by a rename, or not at all."""
        model = self.folder / "model"
        with _writing(self.out):
            try:
                write_network(tokenizer, model / "tokenizer")
                write_network(predictor, model / "predictor")
                (model / "model.json").write_text(json.dumps(record, indent=2) + "\n")
                for path in model.rglob("*.*"):
                    with path.open("ab") as file:
                        os.fsync(file.fileno())
                check_destination(self.out, self.overwrite)
                if self.out.exists():
                    self.out.rename(self.replaced)
                model.rename(self.out)
            finally:
                shutil.rmtree(model, ignore_errors=True)
                self._put_back()
        self.forget()

    def _put_back(self) -> None:
        """Finish or undo the swap of two models, which takes two renames."""
        if self.replaced.exists() and self.out.exists():
            shutil.rmtree(self.replaced)
        elif self.replaced.exists():
            self.replaced.rename(self.out)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Could not write {out}: {error.strerror}. No earlier model was changed.") from error
