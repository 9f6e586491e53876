"""Arrays, buffers and threads around the kernels."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np
import torch
import torch.nn.functional as F

from ..ops import Affine, Drawing
from ..stack import POSITIONS
from .simd import LANES
from .tiles import PANEL

# Numba sets OpenMP's thread count, which torch shares, when its first kernel loads.
_torch_threads = torch.get_num_threads()
from . import attention, linear  # noqa: E402
from .draw import draw  # noqa: E402

torch.set_num_threads(_torch_threads)

# One call fills every core, and Numba's fallback thread pool must not be entered twice at once.
_ONE_AT_A_TIME = threading.Lock()
_NOTHING = np.empty(0, np.float32)


def _aligned_zeros(size: int) -> np.ndarray:
    """Starts on a cache line, and has room past its end for the tiles that read over an edge."""
    buffer = np.zeros(size + 16 + LANES * LANES, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + size]


class _Reused:
    """One buffer, handed out again and again: fresh memory costs a tenth of a forecast in page faults."""

    MOST_KEPT = 2**26

    def __init__(self) -> None:
        self.kept = _aligned_zeros(0)

    def take(self, size: int) -> np.ndarray:
        if size > self.MOST_KEPT:
            return _aligned_zeros(size)
        if size > self.kept.size:
            self.kept = _aligned_zeros(min(2 * size, self.MOST_KEPT))
        return self.kept[:size]


_PATH_MEMORY = _Reused()


def _whole(count: int, unit: int) -> int:
    return -(-count // unit) * unit


class CpuLinear:
    def __init__(self, affine: Affine, ops: "CpuOps") -> None:
        self.ops, self.normed, self.gated = ops, affine.normed, affine.gate is not None
        self.width, self.depth = affine.weight.shape
        parts = [affine.weight] if affine.gate is None else [affine.weight, affine.gate]
        outputs = PANEL // len(parts)
        padded = _whole(self.width, outputs)
        self.panels, self.bias = _aligned_zeros(padded * len(parts) * self.depth), _aligned_zeros(padded)
        packed = torch.from_numpy(self.panels).view(-1, self.depth, len(parts), outputs)
        for place, part in enumerate(parts):
            packed[:, :, place] = F.pad(part, (0, 0, 0, padded - self.width)).view(-1, outputs, self.depth).mT
        if affine.bias is not None:
            self.bias[: self.width] = affine.bias.detach().numpy()
        self.next_panels = self.panels
        ops.reserve(linear.SCRATCH, self.width)

    def __call__(self, x: np.ndarray, plus: np.ndarray | None = None) -> np.ndarray:
        out = np.empty((*x.shape[:-1], self.width), np.float32)
        arrays = x.ravel(), self.panels, self.bias, _NOTHING if plus is None else plus.ravel(), out.ravel()
        # Layers run in the same order at every step, so whichever came next last time will again.
        if self.ops.last_layer:
            self.ops.last_layer.next_panels = self.panels
        self.ops.last_layer = self
        linear.linear(
            *arrays, self.next_panels, self.depth, self.width, self.normed, self.gated, *self.ops.crew
        )
        return out


class CpuHistory:
    def __init__(
        self, rows: np.ndarray, width: int, heads: int, turns: np.ndarray | None, ops: "CpuOps"
    ) -> None:
        self.ops, self.width = ops, width
        self.windows, self.length, _ = rows.shape
        self.layer = heads, width // heads, _NOTHING if turns is None else turns.ravel()
        self.memory = _aligned_zeros(self.windows * 2 * width * _whole(self.length, LANES))
        attention.remember(
            rows.ravel(), rows[:, None].shape, *self.layer, 0, True, self.memory, LANES, 1, 0, *ops.crew
        )

    def attend(self, rows: np.ndarray) -> np.ndarray:
        return self.attend_with(rows[:, None], True, (_NOTHING, LANES, 0, 0))[:, 0]

    def attend_with(
        self, rows: np.ndarray, is_history: bool, own: tuple[np.ndarray, int, int, int]
    ) -> np.ndarray:
        out = np.empty((*rows.shape[:-1], self.width), np.float32)
        shared = self.memory, self.length
        attention.attend(
            rows.ravel(), rows.shape, *self.layer, is_history, *shared, *own, out.ravel(), *self.ops.crew
        )
        return out


class CpuPaths:
    def __init__(self, history: CpuHistory, memory: np.ndarray, lanes: int, room: int) -> None:
        self.history, self.storage, self.length = history, (memory, lanes, room), 0

    def add(self, rows: np.ndarray) -> None:
        history = self.history
        # The kernels do not check bounds.
        assert self.length + rows.shape[1] <= self.storage[2]
        position, own = history.length + self.length, (*self.storage, self.length)
        attention.remember(rows.ravel(), rows.shape, *history.layer, position, False, *own, *history.ops.crew)
        self.length += rows.shape[1]

    def attend(self, rows: np.ndarray) -> np.ndarray:
        return self.history.attend_with(rows, False, (*self.storage, self.length))


class CpuOps:
    batch_rows = 128

    def __init__(self) -> None:
        self.scratch_size = 0
        self.last_layer: CpuLinear | None = None
        self.crew = _NOTHING, 0
        """Scratch space for each thread, and their number."""

    def reserve(self, scratch: int, width: int) -> None:
        """Make room for a layer's own scratch, and for attention or drawing over its `width` outputs."""
        self.scratch_size = _whole(
            max(self.scratch_size, scratch, attention.scratch_size(width, POSITIONS)), 16
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        with _ONE_AT_A_TIME:
            threads = min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)
            numba.set_num_threads(threads)
            self.crew = _aligned_zeros(threads * self.scratch_size), threads
            yield

    def array(self, values: np.ndarray) -> np.ndarray:
        return np.array(values, order="C")

    def numpy(self, values: np.ndarray) -> np.ndarray:
        return values

    def linear(self, affine: Affine) -> CpuLinear:
        return CpuLinear(affine, self)

    def remember(self, rows: np.ndarray, width: int, heads: int, turns: np.ndarray | None) -> CpuHistory:
        return CpuHistory(rows, width, heads, turns, self)

    def branch(self, histories: list[CpuHistory], samples: int, bars: int) -> list:
        lanes = min(samples, LANES)
        sizes = [history.windows * 2 * history.width * bars * _whole(samples, lanes) for history in histories]
        memories = np.split(_PATH_MEMORY.take(sum(sizes)), np.cumsum(sizes, dtype=int))
        return [
            CpuPaths(history, memory, lanes, bars)
            for history, memory in zip(histories, memories, strict=False)
        ]

    def draw(self, logits: np.ndarray, luck: np.ndarray, how: Drawing) -> np.ndarray:
        tokens = np.empty(logits.shape[:-1], np.int64)
        draw(logits.ravel(), luck.ravel(), how.temperature, how.top_p, how.top_k, tokens.ravel(), *self.crew)
        return tokens
