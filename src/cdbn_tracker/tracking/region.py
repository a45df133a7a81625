"""A box of the movie over a run of frames, and its light at the network's resolution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import WORKING_DIAMETER
from cdbn_tracker.tracking.prepare import above_background, shrunk, working_shape

RAW_BATCH = 1_000_000  # pixels that are resampled at once


@dataclass(frozen=True)
class Region:
    """A box of one size, in raw pixels, with a top-left corner for each frame."""

    frames: Sequence[int]
    corners: np.ndarray
    size: np.ndarray

    @classmethod
    def around(
        cls, frames: Sequence[int], centres: np.ndarray, size: np.ndarray | float, movie: Movie
    ) -> Region:
        """Boxes centred on one point, or on one for each frame, and pushed inside the field."""
        whole = cls.whole(frames, movie)
        sides = np.minimum(np.rint(size), whole.size).astype(int)
        corners = np.rint(centres - whole.corners - sides / 2).astype(int)
        return cls(frames, whole.corners + corners.clip(0, whole.size - sides), sides)

    @classmethod
    def whole(cls, frames: Sequence[int], movie: Movie) -> Region:
        """All that was acquired in any of the frames."""
        fields = movie.fields(frames)
        low, high = fields[:, 0].min(0), fields[:, 1].max(0)
        return cls(frames, np.broadcast_to(low, (len(frames), 2)), high - low)

    def box(self, index: int) -> tuple[slice, slice]:
        (y, x), (height, width) = self.corners[index], self.size
        return slice(y, y + height), slice(x, x + width)

    def crop(self, movie: Movie, mix: Mix, index: int) -> np.ndarray:
        return movie.light(self.frames[index], mix, self.box(index))

    def signal(self, movie: Movie, mix: Mix, diameter: float) -> Tensor:
        """The light above the background, as (frames, 1, height, width) working images.

        Pixels that were not acquired are NaN.
        """
        shape = working_shape(self.size, diameter / WORKING_DIAMETER)
        every, step = range(len(self.frames)), max(RAW_BATCH // int(self.size.prod()), 1)
        batches = (self._pixels(movie, mix, every[n : n + step]) for n in every[::step])
        return above_background(torch.cat([shrunk(batch, shape) for batch in batches]))

    def _pixels(self, movie: Movie, mix: Mix, indices: range) -> Tensor:
        """Values above each box's median."""
        pixels = np.empty((len(indices), *self.size), np.float32)
        for index, out in zip(indices, pixels, strict=True):
            crop = self.crop(movie, mix, index)
            sample = crop[::8, ::8]
            known = np.sort(sample[np.isfinite(sample)])
            median = known[len(known) // 2] if len(known) else 0
            np.subtract(crop, median, out, dtype=np.promote_types(crop.dtype, np.float32).type)
        return torch.from_numpy(pixels)[:, None]
