"""A loaded Kronos model: bars in, sampled paths out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from .. import limits
from ..errors import InputError, require_between
from ..progress import Progress, part_of, silent
from .catalogue import BUNDLED, ModelFacts
from .config import BAR_WIDTH
from .inputs import Scale, clock_fields, six_columns
from .predictor import Predictor
from .sampling import Drawing, Sampler, sampler_for
from .tokenizer import Tokenizer


class Kronos:
    """Safe to share between threads: a call keeps all of its state to itself."""

    def __init__(
        self, name: str, tokenizer: Tokenizer, predictor: Predictor, facts: ModelFacts, device: torch.device
    ) -> None:
        bits = [(network.config.s1_bits, network.config.s2_bits) for network in (tokenizer, predictor)]
        if bits[0] != bits[1]:
            raise InputError(f"In {name}, the tokenizer has {bits[0]} bits but the predictor has {bits[1]}.")
        self.name, self.tokenizer, self.predictor, self.device = name, tokenizer, predictor, device
        self.facts, self.max_context, self.trained_until = facts, facts.max_context, facts.trained_until

    def __repr__(self) -> str:
        return f"Kronos({self.name} on {self.device})"

    @property
    def label(self) -> str:
        """For titles, which must not pass our own model off as the official one."""
        return "bundled (our own model, not the official weights)" if self.name == BUNDLED else self.name

    @cached_property
    def digest(self) -> str:
        """The same for equal models, wherever they were loaded from."""
        digest = hashlib.sha256(str(self.max_context).encode())
        for network in self.tokenizer, self.predictor:
            digest.update(str(network.config.n_heads).encode())
            for tensor in network.state_dict().values():
                digest.update(tensor.cpu().contiguous().numpy().data)
        return digest.hexdigest()

    @cached_property
    def sampler(self) -> Sampler:
        return sampler_for(self.tokenizer, self.predictor, self.max_context, self.device)

    def work(self, lookback: int, horizon: int, samples: int) -> int:
        """Roughly how many multiplications one window takes."""
        slid_steps = min(horizon, max(0, lookback + horizon - self.max_context))
        bars = (1 + slid_steps / 2) * (min(lookback, self.max_context) + horizon * samples)
        return int(bars * self._weights)

    @cached_property
    def _weights(self) -> int:
        return sum(weight.numel() for weight in self.predictor.parameters())

    def sample(
        self,
        history: pd.DataFrame,
        future: pd.DatetimeIndex,
        samples: int = 32,
        temperature: float = 1.0,
        top_p: float = 1.0,
        top_k: int = 0,
        seed: int = 0,
    ) -> np.ndarray:
        """The model's own paths, unrepaired: (samples, len(future), 6)."""
        return self.sample_many([history], [future], samples, temperature, top_p, top_k, seed)[0]

    def sample_many(
        self,
        histories: Sequence[pd.DataFrame],
        futures: Sequence[pd.DatetimeIndex],
        samples: int = 32,
        temperature: float = 1.0,
        top_p: float = 1.0,
        top_k: int = 0,
        seed: int = 0,
        progress: Progress = silent,
    ) -> np.ndarray:
        """(windows, samples, horizon, 6). Each window gets the paths that `sample` gives it alone."""
        limits.check_sampling(samples, temperature, top_p, top_k, seed)
        self._check_windows(histories, futures, samples)
        horizon = len(futures[0])
        paths = np.empty((len(histories), samples, horizon, BAR_WIDTH), np.float32)

        by_length, done = defaultdict(list), 0
        for window, history in enumerate(histories):
            by_length[len(history)].append(window)
        for lookback, windows in by_length.items():
            size = self.sampler.windows_per_batch(lookback, horizon, samples)
            for start in range(0, len(windows), size):
                batch = windows[start : start + size]
                paths[batch] = self._sample_batch(
                    [histories[window] for window in batch],
                    [futures[window] for window in batch],
                    samples,
                    Drawing(temperature, top_p, top_k),
                    seed,
                    part_of(progress, done / len(paths), (done + len(batch)) / len(paths)),
                )
                done += len(batch)
        return paths

    @torch.no_grad()
    def round_trip(self, history: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The history's coarse and fine tokens, (bars, 2), and the bars that they decode to, (bars, 6)."""
        values = six_columns(history)
        scale = Scale.of(values)
        coarse, fine = self.tokenizer.encode(torch.from_numpy(scale.normalise(values))[None])
        decoded = scale.restore(self.tokenizer.decode(coarse, fine)[0].numpy())
        return torch.stack([coarse[0], fine[0]], -1).numpy(), decoded

    def _sample_batch(
        self,
        histories: list[pd.DataFrame],
        futures: list[pd.DatetimeIndex],
        samples: int,
        how: Drawing,
        seed: int,
        progress: Progress,
    ) -> list[np.ndarray]:
        values = [six_columns(history) for history in histories]
        scales = [Scale.of(window) for window in values]
        bars = np.stack([scale.normalise(window) for scale, window in zip(scales, values, strict=True)])
        times = np.stack(
            [
                np.concatenate([_wall_clock(history.index), _wall_clock(future)])
                for history, future in zip(histories, futures, strict=True)
            ]
        )
        clock = clock_fields(pd.DatetimeIndex(times.ravel())).reshape(*times.shape, -1)
        # A stream for each origin: windows are independent of each other, and of their place in the batch.
        streams = [
            np.random.default_rng([seed, origin]) for origin in times[:, bars.shape[1] - 1].view(np.uint64)
        ]
        luck = np.stack([stream.random((samples, len(futures[0]), 2), np.float32) for stream in streams])
        paths = self.sampler.sample(bars, clock, luck, how, progress)
        return [scale.restore(window) for scale, window in zip(scales, paths, strict=True)]

    def _check_windows(
        self, histories: Sequence[pd.DataFrame], futures: Sequence[pd.DatetimeIndex], samples: int
    ) -> None:
        if len(histories) != len(futures) or len(histories) == 0:
            raise InputError(
                f"Each history needs a future, and there must be at least one: "
                f"got {len(histories)} histories and {len(futures)} futures."
            )
        horizon = len(futures[0])
        if any(len(future) != horizon for future in futures):
            raise InputError("All futures must have the same length.")
        require_between(f"The horizon for {self.name}", horizon, 1, min(limits.MAX_HORIZON, self.max_context))
        for history in histories:
            require_between("The lookback", len(history), 1, limits.MAX_LOOKBACK)
        total = len(histories) * samples * horizon
        require_between("Windows times samples times horizon", total, 1, limits.MAX_SAMPLED_BARS)
        limits.check_work(sum(self.work(len(history), horizon, samples) for history in histories))


def _wall_clock(times: pd.Index) -> np.ndarray:
    if not isinstance(times, pd.DatetimeIndex) or times.hasnans:
        raise InputError("The history's index and the future must each be a DatetimeIndex with no blanks.")
    return (times.tz_localize(None) if times.tz else times).to_numpy().astype("datetime64[s]")
