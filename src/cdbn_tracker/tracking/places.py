"""Find the few places of a movie that a survey looks at."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.tracking.region import Region

SMALLEST_BOX = 128  # pixels, or a heap of debris could pass for a field of small nuclei
APART = 170  # pixels between a further place and the others
FURTHER = 2


class Place(NamedTuple):
    frame: int
    centre: np.ndarray  # (y, x) in raw pixels


def busiest_places(movie: Movie, mix: Mix) -> tuple[list[Place], list[Place]]:
    """A point among the nuclei of each sample frame that is not blank, the busiest first.

    The second list has further points in the busiest frame, since one bright speck of dirt can be
    the busiest place of every frame.
    """
    frames = movie.samples_of(next(iter(mix)))
    maps = [(frame, *found) for frame in frames if (found := _busyness(movie, mix, frame))]
    if not maps:
        return [Place(0, np.zeros(2))], []
    maps.sort(key=lambda entry: (entry[1].max(), entry[0]), reverse=True)
    places = [Place(frame, points[busy.argmax()]) for frame, busy, points in maps]
    frame, busy, points = maps[0]
    for _ in range(FURTHER):
        for _, centre in places:
            busy[abs(points - centre).max(1) < APART] = 0
        if busy.any():
            places.append(Place(frame, points[busy.argmax()]))
    return places[: len(maps)], places[len(maps) :]


def pairs_at(places: Sequence[Place], side: float, movie: Movie) -> Region:
    """A box at each place, in its frame and in the next, to show which spots last."""
    frames = [min(frame, movie.frames - 2) + n for frame, _ in places for n in (0, 1)]
    centres = np.repeat([centre for _, centre in places], 2, 0)
    return Region.around(frames, centres, max(side, SMALLEST_BOX), movie)


def _busyness(movie: Movie, mix: Mix, frame: int) -> tuple[np.ndarray, np.ndarray] | None:
    """How much detail lies around each of N points of a frame, and their (N, 2) positions."""
    field = Region.whole([frame], movie)
    stride = field.size.max() // 200 + 1
    image = field.crop(movie, mix, 0)[::stride, ::stride].astype(float)
    known = np.isfinite(image)
    if not (known.any() and np.ptp(image[known]) > 0):
        return None
    image = np.where(known, image - np.median(image[known]), 0)
    detail = ndimage.uniform_filter(image, 3) - ndimage.uniform_filter(image, 31)
    busy = ndimage.gaussian_filter(np.sqrt(abs(detail)), 5, mode="constant")
    return busy.ravel(), field.corners[0] + stride * np.indices(busy.shape).reshape(2, -1).T
