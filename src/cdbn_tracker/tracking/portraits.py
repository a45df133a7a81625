"""Cut out nuclei for the network that reads their state."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.patches import resample
from cdbn_tracker.network.states import SIDE, SPAN, levelled


def portraits(
    movie: Movie, mix: Mix, frames: np.ndarray, positions: np.ndarray, diameter: float
) -> Tensor:
    """A levelled portrait around each (y, x). What is missing or outside the image is dark."""
    side = round(SPAN * diameter)
    crops = np.full((len(positions), side, side), np.nan, np.float32)
    corners = np.rint(positions - (side - 1) / 2).astype(int).tolist()
    for crop, frame, (top, left) in zip(crops, frames.tolist(), corners, strict=True):
        part = movie.light(frame, mix, np.s_[max(top, 0) : top + side, max(left, 0) : left + side])
        crop[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    for n in np.flatnonzero(~np.isfinite(crops.sum((1, 2)))):
        known = np.isfinite(crops[n])
        crops[n, ~known] = np.quantile(crops[n, known], 0.1) if known.any() else 0
    crops -= crops.min((1, 2), keepdims=True)  # or an offset would change the rounding
    return levelled(resample(torch.from_numpy(crops)[:, None], (SIDE, SIDE)))
