"""Find the frames in which the tracked light was recorded.

A run that is aborted, or whose lamp comes on late, has frames of nothing but noise at one end. A
channel may also be taken less often than the others.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cdbn_tracker.acquired import bounding_box

Planes = Callable[[int], np.ndarray]  # a frame's tracked channels as (C, Y, X); missing is NaN

BLOCKS = 128  # along the longer side of a frame, at most twice as many
NOISE_PEAK = 7  # robust standard deviations, which noise does not reach in that many blocks
ABRUPT = 3  # the factor by which contrast falls from one frame to the next when the light goes out
RIM = 0.1  # the share of each side in which an object may be on its way out of the field


class Contrast(NamedTuple):
    """How far blocks of pixels stand out from their surroundings, in counts."""

    peak: float = 0
    inner_peak: float = 0  # away from the edges
    spread: float = 0  # as a robust standard deviation


def recorded_span(planes: Planes, frames: int, samples: Sequence[int]) -> range:
    """The frames from the first to the last that show anything.

    Frames of noise count as unrecorded only if all that was in mid-field goes at once. Cells that
    fade, or leave the field, leave the movie's length as it is.
    """
    contrast = cache(lambda frame: _contrast(planes(frame)))

    def is_blank(frame: int) -> bool:
        peak, _, spread = contrast(frame)
        if peak > NOISE_PEAK * spread:
            return False
        return ABRUPT * peak <= max(contrast(t).peak for t in (*samples, 0, frames - 1))

    def end(inward: range) -> int:
        taken = (frame for frame in inward if contrast(frame).peak or _has_pixels(planes(frame)))
        outermost = dimmest = next(taken, inward[0])
        if not is_blank(outermost):
            return outermost
        for frame in taken:
            if not is_blank(frame):
                abrupt = contrast(frame).inner_peak > ABRUPT * contrast(dimmest).peak
                return frame if abrupt else outermost
            dimmest = frame
        return outermost

    first, last = end(range(frames)), end(range(frames)[::-1])
    return range(first, last + 1) if first < last else range(frames)


def recorded_frames(planes: Planes, span: range) -> np.ndarray:
    """The frames of a span, without those in which the tracked channels were regularly skipped.

    An odd blank frame stays, as a gap that the tracks go through.
    """
    middle = span[len(span) // 2 :][:2] if len(span) > 2 else span
    if all(_has_pixels(plane) for t in (*span[:3], *middle) for plane in planes(t)):
        return np.array(span)
    present = np.array([list(map(_has_pixels, planes(frame))) for frame in span])
    complete = np.asarray(present.all(1) if present.all(1).sum() > 1 else present.any(1))
    interruptions = np.count_nonzero(complete[:-1] & ~complete[1:])
    return (
        np.array(span)[complete] if interruptions >= max(complete.sum() / 4, 2) else np.array(span)
    )


def _has_pixels(image: np.ndarray) -> bool:
    return image.dtype.kind != "f" or bool(np.isfinite(image).any())


def _contrast(planes: np.ndarray) -> Contrast:
    return max(map(_plane_contrast, planes))


def _plane_contrast(plane: np.ndarray) -> Contrast:
    if plane.dtype.kind == "f":
        plane = plane[bounding_box(np.isfinite(plane))]
    size = max(max(plane.shape) // (2 * BLOCKS), 1)
    rows, columns = (side // (2 * size) for side in plane.shape)
    if min(rows, columns) < 5:
        return Contrast()
    plane = plane[: 2 * size * rows, : 2 * size * columns]
    cool = np.minimum(plane[::2, ::2], plane[1::2, 1::2])  # without hot pixels
    blocks = cool.reshape(rows, size, columns, size).mean((1, 3), dtype=float)
    # Second differences are blind to the slopes of uneven light.
    around = blocks[:-4, 2:-2] + blocks[4:, 2:-2] + blocks[2:-2, :-4] + blocks[2:-2, 4:]
    relief = abs(blocks[2:-2, 2:-2] - around / 4)
    if not (known := np.isfinite(relief)).any():
        return Contrast()
    spread, relief = 1.48 * np.median(relief[known]), np.where(known, relief, 0)
    down, across = (int(RIM * side) for side in relief.shape)
    inner = relief[down : relief.shape[0] - down, across : relief.shape[1] - across]
    return Contrast(float(relief.max()), float(inner.max()), float(spread))
