"""The few operations that a device must provide. All else in the sampler is written once, on top of them."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from torch import Tensor

Array = Any
"""The device's own array. The sampler uses only what NumPy and torch spell alike: indexing and arithmetic."""


@dataclass(frozen=True)
class Drawing:
    temperature: float
    top_p: float
    top_k: int


@dataclass(frozen=True)
class Affine:
    """`x @ weight.T + bias`, with `x` first scaled to unit root mean square if `normed`.

    With a `gate`, the result is multiplied by `silu(x @ gate.T)`.
    """

    weight: Tensor
    bias: Tensor | None = None
    normed: bool = False
    gate: Tensor | None = None


class Linear(Protocol):
    def __call__(self, x: Array, plus: Array | None = None) -> Array:
        """Apply an `Affine` along the last axis, and add `plus`."""


class History(Protocol):
    """One attention layer's keys and values for the bars that all paths of a window share."""

    def attend(self, rows: Array) -> Array:
        """Causal attention among those bars: (windows, bars, ...) to (windows, bars, width)."""


class Paths(Protocol):
    """One attention layer's keys and values for each path's own bars, which follow a `History`."""

    def add(self, rows: Array) -> None:
        """Append the keys and values of (windows, bars, samples, ...)."""

    def attend(self, rows: Array) -> Array:
        """Causal attention from the latest bars to the history and to their own path."""


class Ops(Protocol):
    """A row starts with its queries, already scaled, and ends with its keys and then its values.

    So one array can hold all three. `turns` is (head width, positions): rotary cosines above the sines,
    or None for no rotation.
    """

    batch_rows: int
    """How many paths to advance together."""

    def running(self) -> AbstractContextManager[object]:
        """Wraps every use of the operations below."""

    def array(self, values: np.ndarray) -> Array: ...

    def numpy(self, values: Array) -> np.ndarray: ...

    def linear(self, affine: Affine) -> Linear: ...

    def remember(self, rows: Array, width: int, heads: int, turns: Array | None) -> History:
        """Keep the keys and values of (windows, bars, ...)."""

    def branch(self, histories: list[Any], samples: int, bars: int) -> list[Paths]:
        """Room for `bars` more bars on each of `samples` paths, for each layer. Ends earlier branches."""

    def draw(self, logits: Array, luck: Array, how: Drawing) -> Array:
        """A token for each row of logits: the one at which the cumulative chance passes `luck`."""
