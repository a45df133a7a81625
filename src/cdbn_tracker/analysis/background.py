"""The local background of each nucleus."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REACH = 20  # points of the grid, each way
OUTLYING = 4  # median deviations
ENOUGH = 60  # the fewest points that an estimate should rest on, if a wider search finds more


class Clear(NamedTuple):
    """A grid of raw rows and columns, and which of its points are clear of every nucleus."""

    rows: np.ndarray
    columns: np.ndarray
    mask: np.ndarray


def clear_around(image: np.ndarray, low: np.ndarray, high: np.ndarray) -> Clear:
    """The points about a box that are like most of them, and so on no other object.

    The box runs from the pixel `low` up to `high`.
    """
    steps, centre = np.maximum((high - low) // 10, 1), (low + high) // 2
    starts, stops = np.clip([centre - REACH * steps, centre + REACH * steps], 0, image.shape)
    rows, columns = map(np.arange, starts, stops, steps)
    grid = image[np.ix_(rows, columns)].astype(float)
    inside = np.outer(
        (low[0] <= rows) & (rows < high[0]), (low[1] <= columns) & (columns < high[1])
    )
    mask = ~inside & np.isfinite(grid)
    if mask.any():
        away = abs(grid - np.median(grid[mask]))
        mask &= away <= OUTLYING * np.median(away[mask])
    return Clear(rows, columns, mask)


def backgrounds(
    image: np.ndarray, clear: Clear, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of clear pixels near each position, without the outer tenths.

    A trimmed mean ignores debris and, unlike a median, is finer than one count.
    """
    grid = image.take(clear.rows, 0).take(clear.columns, 1)
    grid = np.where(clear.mask & np.isfinite(grid), grid, np.float32(np.inf))
    y, x = clear.rows.searchsorted(positions[:, 0]), clear.columns.searchsorted(positions[:, 1])
    sums, counts = np.zeros((2, len(positions)))
    wanting, side = np.arange(len(positions)), 2 * REACH + 1
    for step in (1, 2, 4):
        coarse = grid[::step, ::step]
        padded = np.full(np.add(coarse.shape, side), np.inf, grid.dtype)
        padded[REACH : -REACH - 1, REACH : -REACH - 1] = coarse
        boxes = sliding_window_view(padded, (side, side))[y[wanting] // step, x[wanting] // step]
        ranked = boxes.reshape(len(boxes), -1)
        ranked.sort()
        found = ranked.argmax(1)  # the first that is not clear...
        found[np.isfinite(ranked[:, -1])] = side**2  # ...if there is one
        bounds = np.array([found // 10, found - found // 10]).T
        flat = (bounds + side**2 * np.arange(len(boxes))[:, None]).ravel()
        middle = np.add.reduceat(ranked.ravel(), flat, dtype=float)[::2]
        sums[wanting], counts[wanting] = np.where(found, middle, 0), bounds[:, 1] - bounds[:, 0]
        if not len(wanting := wanting[found < ENOUGH]):
            break
    return sums, counts
