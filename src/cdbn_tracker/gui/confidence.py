"""The sparse method's confidence maps, as images of the size of a frame."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from cdbn_tracker.work import ConfidenceMap


def confidence_image(
    maps: Iterable[ConfidenceMap], frame: int, shape: tuple[int, int]
) -> np.ndarray:
    """Each pixel has the confidence of the nearest centre that was tried, or NaN far from any."""
    image = np.full(shape, np.nan, np.float32)
    for _, ys, xs, values in (one for one in maps if one.frame == frame):
        rows, columns = (np.arange(round(at[0]), round(at[-1]) + 1) for at in (ys, xs))
        down, across = (
            np.interp(pixels, at, range(len(at))).round().astype(int)
            for pixels, at in ((rows, ys), (columns, xs))
        )
        box = np.ix_(rows, columns)
        image[box] = np.fmax(image[box], values[np.ix_(down, across)])
    return image
