"""Shape and intensity of all the nuclei of a frame at once, from raw pixels."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cdbn_tracker.analysis.background import Clear, backgrounds
from cdbn_tracker.lineage import nucleus_type
from cdbn_tracker.movie import Movie

NEAR_BORDER = 0.8  # diameters from the image's edge, within which a vanished nucleus has left


class _Runs(NamedTuple):
    """The stretches of an image row that belong to one nucleus, in the order of the pixels."""

    owner: np.ndarray  # from 0
    y: np.ndarray
    x: np.ndarray
    length: np.ndarray

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values)

    def most(self, values: np.ndarray) -> np.ndarray:
        most = np.full(self.owner.max() + 1, values.min())
        np.maximum.at(most, self.owner, values)
        return most

    def spread(self, starts: np.ndarray) -> np.ndarray:
        """A number for each pixel, which counts up from its run's entry in `starts`."""
        ends = self.length.cumsum()
        return (starts - ends + self.length).repeat(self.length) + np.arange(ends[-1])


def measure(
    movie: Movie, frame: int, labels: np.ndarray, corner: np.ndarray, clear: Clear
) -> np.ndarray:
    """Rows of `nucleus_type` for the labels 1, 2, ... of a box whose first pixel is at `corner`.

    Each label must have a pixel. Confidence is left at 0.
    """
    runs = _find_runs(labels, corner)
    nuclei = np.zeros(runs.owner.max() + 1, nucleus_type(movie.channels))
    nuclei["frame"] = frame
    nuclei["position"], nuclei["shape"] = _geometry(runs)
    nuclei["box"], nuclei["bits"] = _outlines(runs)
    low, size = nuclei["box"][:, :2], nuclei["box"][:, 2:]
    first, beyond = movie.fields([frame])[0]
    nuclei["touches_border"] = ((low <= first) | (low + size >= beyond)).any(1)
    (top, left), (height, width), inside = corner, labels.shape, labels > 0
    for channel, image in enumerate(movie.frame(frame)):
        values = image[top : top + height, left : left + width][inside].astype(float)
        around = backgrounds(image, clear, nuclei["position"])
        nuclei["intensity"][:, channel] = _intensity(runs, values, *around, movie)
    return nuclei


def near_edge(positions: np.ndarray, fields: np.ndarray, diameter: float) -> np.ndarray:
    """Whether each (y, x) lies within NEAR_BORDER of the edge of its one of `Movie.fields`."""
    inside = np.minimum(positions - fields[:, 0], fields[:, 1] - positions)
    return inside.min(-1) / diameter < NEAR_BORDER


def at_border(
    positions: np.ndarray, touches: np.ndarray, fields: np.ndarray, diameter: float
) -> np.ndarray:
    """Whether a track that starts or stops at each of these nuclei has crossed the edge."""
    return touches | near_edge(positions, fields, diameter)


def _find_runs(labels: np.ndarray, corner: np.ndarray) -> _Runs:
    starts = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=starts[:, 1:])
    at = np.flatnonzero(starts)
    owner, length = labels.ravel()[at].astype(int), np.diff(at, append=labels.size)
    y, x = np.divmod(at[owner > 0], labels.shape[1])
    return _Runs(owner[owner > 0] - 1, y + corner[0], x + corner[1], length[owner > 0])


def _geometry(runs: _Runs) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and the values of SHAPE: the ellipse that has the same second moments."""
    area, middle = runs.total(runs.length), runs.x + (runs.length - 1) / 2

    def mean(values: np.ndarray) -> np.ndarray:
        return runs.total(runs.length * values) / area

    y, x = mean(runs.y), mean(middle)
    dy, dx = runs.y - y[runs.owner], middle - x[runs.owner]
    yy, xx, yx = mean(dy * dy + 1 / 12), mean(dx * dx + runs.length**2 / 12), mean(dy * dx)
    spread = np.hypot((yy - xx) / 2, yx)
    major, minor = (4 * np.sqrt((yy + xx) / 2 + sign * spread) for sign in (1, -1))
    return np.array([y, x]).T, np.array([area, major, minor, np.sqrt(1 - (minor / major) ** 2)]).T


def _outlines(runs: _Runs) -> tuple[np.ndarray, np.ndarray]:
    """The smallest box around each nucleus, and its mask in that box as bytes."""
    top, left = -runs.most(-runs.y), -runs.most(-runs.x)
    height, width = runs.most(runs.y) + 1 - top, runs.most(runs.x + runs.length) - left
    starts = np.append(0, ((height * width + 7) // 8).cumsum())
    origin, masks = 8 * starts[:-1] - top * width - left, np.zeros(8 * starts[-1], bool)
    masks[runs.spread(origin[runs.owner] + runs.y * width[runs.owner] + runs.x)] = True
    packed = np.packbits(masks).tobytes()
    bits = [packed[start:stop] for start, stop in pairwise(starts.tolist())]
    return np.array([top, left, height, width]).T, np.array(bits, object)


def _intensity(
    runs: _Runs, values: np.ndarray, around: np.ndarray, count: np.ndarray, movie: Movie
) -> np.ndarray:
    """The values of INTENSITY. `around` is the sum of `count` background pixels."""
    firsts, known = runs.length.cumsum() - runs.length, np.isfinite(values)

    def total(values: np.ndarray) -> np.ndarray:
        return runs.total(np.add.reduceat(values, firsts, dtype=float))

    area = pixels = runs.total(runs.length)
    if not known.all():
        values[~known], pixels = -np.inf, total(known)
    peak = runs.most(np.maximum.reduceat(values, firsts))
    peak[pixels == 0] = np.nan
    # Working relative to one pixel makes corrected values exactly independent of any offset.
    values -= peak[runs.owner].repeat(runs.length)
    ceiling = movie.ceiling(peak)
    saturated = np.where(np.isnan(ceiling), np.nan, 0)
    if np.any(peak == ceiling):
        saturated += (peak == ceiling) * total(values == 0) / area
    values[~known] = 0
    relative, whole = total(values), np.where(pixels == area, 1, np.nan)
    with np.errstate(invalid="ignore"):
        mean, background = relative / pixels, (around - count * peak) / count
        std = np.sqrt((total(values * values) / pixels - mean**2).clip(0))
    raw = (mean + peak, (relative + area * peak) * whole, peak, std, background + peak)
    return np.array([*raw, mean - background, (mean - background) * area * whole, saturated]).T
