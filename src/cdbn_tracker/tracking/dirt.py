"""Tell a large, featureless patch of light, such as a bead or a bubble, from packed nuclei."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from cdbn_tracker.tracking.pieces import Pieces
from cdbn_tracker.tracking.spots import TYPICAL_AREA

LEAST_AREA = 3  # typical nuclei
DOUBTFUL = 0.45  # the mean confidence of its pieces, at most
FLAT = 0.06  # the interquartile range of its light over the median. Chromatin has more texture.


def dirt(signal: np.ndarray, pieces: Pieces, areas: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each piece, whether it is part of such a patch. `pairs` are the pieces that touch."""
    found, doubtful = np.zeros(len(areas), bool), pieces.height < DOUBTFUL
    if np.count_nonzero(doubtful[pairs].all(1)) < LEAST_AREA:
        return found
    graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(areas),) * 2)
    _, patch = sparse.csgraph.connected_components(graph, directed=False)
    area, sureness = np.bincount(patch, areas), np.bincount(patch, areas * pieces.height)
    for number in np.flatnonzero((area > LEAST_AREA * TYPICAL_AREA) & (sureness < DOUBTFUL * area)):
        own = patch == number
        light = signal[*pieces.pixels[:, own[pieces.number] & (pieces.weight > 0.5)]]
        if len(light):
            low, middle, high = np.percentile(light, (25, 50, 75))
            found[own] = high - low < FLAT * middle
    return found
