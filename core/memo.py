"""One bounded store for finished work, shared by every thread. Keys hold a digest of the data."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

BUDGET_BYTES = 256 * 2**20
_OVERHEAD_BYTES = 2048

Value = TypeVar("Value")


def _size(value: object) -> int:
    return _OVERHEAD_BYTES + getattr(value, "nbytes", 0)


_store: LRUCache[Hashable, Any] = LRUCache(BUDGET_BYTES, _size)
_lock = threading.Lock()


def recall(key: Hashable) -> Any:
    """None if there is nothing under the key."""
    with _lock:
        return _store.get(key)


def keep(key: Hashable, value: Value) -> Value:
    """The value is shared from now on, so nobody may change it. A large one needs an `nbytes`."""
    if _size(value) <= BUDGET_BYTES // 2:
        with _lock:
            _store[key] = value
    return value


def once(key: Hashable, compute: Callable[[], Value]) -> Value:
    known = recall(key)
    return keep(key, compute()) if known is None else known


def forget_all() -> None:
    with _lock:
        _store.clear()
