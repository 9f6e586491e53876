"""The few models that a long-running process keeps loaded."""

import threading
from collections.abc import Hashable

from cachetools import LRUCache

from ..progress import Progress, silent
from .catalogue import OFFICIAL
from .loading import find_folder, load_kronos
from .model import Kronos

_models: LRUCache[Hashable, Kronos] = LRUCache(4)
_lock = threading.Lock()


def load_once(model: str, device: str = "auto", progress: Progress = silent) -> Kronos:
    """As `load_kronos`, but shared. A folder whose files have changed is read again."""
    files = [] if model in OFFICIAL else sorted(find_folder(model).glob("*/model.safetensors"))
    key = model, device, *((file, file.stat().st_mtime_ns) for file in files)
    with _lock:
        known = _models.get(key)
    if known is None:
        # Outside the lock, so that a download does not hold up those who use another model.
        known = load_kronos(model, device, progress)
    with _lock:
        return _models.setdefault(key, known)
