"""Where finished work waits, so that a stopped run resumes and an ablation repeats nothing."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

Store = Callable[[str], dict[int, Any]]
"""Gives the same dictionary for the same key. A job puts its numbered parts there as it finishes them."""


def new_store() -> Store:
    shelves: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    return shelves.__getitem__
