"""Cut the network's foreground into pieces, one for each peak of centre confidence."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from cdbn_tracker.network.cdbn import CENTRE, MASK, OFFSET, OFFSET_UNIT, STATES
from cdbn_tracker.network.scan import Maps

FAINTEST_PEAK = 0.06
VOTE_REACH = 5  # working pixels between a pixel's vote and the peak that it counts for


class Pieces(NamedTuple):
    """Pieces are numbered from 1. The entries for 0, which is no piece, are neutral."""

    pixels: np.ndarray  # (3, N): the frame index, y and x of the foreground
    number: np.ndarray  # of the piece that each of those pixels belongs to
    weight: np.ndarray  # how much of the pixel does
    states: np.ndarray  # (N, 3)
    frame_index: np.ndarray  # of each piece
    height: np.ndarray  # of each piece's peak

    def without(self, taken: np.ndarray) -> Pieces:
        """Pixels marked in `taken` belong to no piece, nor does the rim left around them."""
        lost, core, count = taken[*self.pixels], self.weight > 0.7, len(self.height)
        left, gone = (np.bincount(self.number, which, count) for which in (core & ~lost, lost))
        return self._replace(number=self.number * ~(lost | (left < 0.4 * gone)[self.number]))


class Canvas:
    """Images with a margin, so that any pixel's neighbours can be looked up by flat index."""

    def __init__(self, shape: tuple[int, ...], pixels: np.ndarray) -> None:
        self._inner = np.array(shape[1:])[:, None]
        self._height, self._width = (side + 2 * VOTE_REACH for side in shape[1:])
        self._size = shape[0] * self._height * self._width
        self.at = self.locate(pixels[0], pixels[1:])

    def locate(self, index: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The flat index of the pixel nearest to each of the (2, N) points."""
        y, x = np.rint(points).astype(int).clip(0, self._inner - 1) + VOTE_REACH
        return (index * self._height + y) * self._width + x

    def steps(self, steps: np.ndarray) -> np.ndarray:
        return steps @ (self._width, 1)

    def filled(self, values: np.ndarray, at: np.ndarray | None = None) -> np.ndarray:
        image = np.zeros(self._size, values.dtype)
        image[self.at if at is None else at] = values
        return image


def cut_into_pieces(maps: Maps, canvas: Canvas, heat: np.ndarray) -> Pieces:
    """`heat` is the canvas, filled with the centre confidence."""
    pixels, values = maps
    peaks = np.flatnonzero(values[:, CENTRE] > FAINTEST_PEAK)
    for step in canvas.steps(_disc(2.3))[::-1][1:].tolist():
        at = canvas.at[peaks]
        peaks = peaks[heat[at] > heat[at + step] if step > 0 else heat[at] >= heat[at + step]]
    # Each pixel joins the peak nearest to where it points, so the shortest steps come last.
    reached = canvas.at[peaks] + canvas.steps(_disc(VOTE_REACH))[:, None]
    numbers = np.tile(np.arange(1, len(peaks) + 1, dtype=np.int32), len(reached))
    votes = canvas.locate(pixels[0], pixels[1:] + OFFSET_UNIT * values[:, OFFSET].T)
    return Pieces(
        pixels.astype(np.int32),
        canvas.filled(numbers, reached.ravel())[votes],
        values[:, MASK].copy(),
        values[:, STATES].copy(),
        np.append(0, pixels[0, peaks]),
        np.append(1.0, values[peaks, CENTRE]),
    )


@cache
def _disc(radius: float) -> np.ndarray:
    """Whole (y, x) steps no longer than `radius`, the longest first."""
    steps = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1).T - int(radius)
    length = np.hypot(*steps.T)
    return steps[np.argsort(-length, kind="stable")][np.count_nonzero(length > radius) :]


def touching(pieces: Pieces, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of pieces that share an edge, and the length of that edge."""
    labels, base, codes = canvas.filled(pieces.number), len(pieces.height), []
    for step in canvas.steps(np.eye(2, dtype=int)):
        one, other = pieces.number, labels[canvas.at + step]
        meet = (one != other) & (one > 0) & (other > 0)
        one, other = one[meet].astype(int), other[meet].astype(int)
        codes.append(np.minimum(one, other) * base + np.maximum(one, other))
    found, lengths = np.unique(np.concatenate(codes), return_counts=True)
    return np.stack(np.divmod(found, base), 1), lengths
