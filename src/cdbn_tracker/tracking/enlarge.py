"""From nuclei at the network's resolution to smooth outlines in raw pixels."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional as F

from cdbn_tracker.tracking.view import View

OUTLINE_BELIEF = 0.4  # under a half, since the faintest pixels around a nucleus are cut away


def enlarge(
    view: View, points: np.ndarray, owner: np.ndarray, belief: np.ndarray, taken: np.ndarray | None
) -> np.ndarray:
    """The view's raw box, labelled with the `owner` of (2, N) working pixels.

    Owners count from 1, and each gets at least one pixel. Those in `taken` are left alone.
    """
    surest = np.zeros(int(owner.max()) + 1, np.float32)
    np.maximum.at(surest, owner, belief)
    beliefs = np.zeros(view.signal.shape[1:], np.float32)
    beliefs[*points] = belief / np.minimum(OUTLINE_BELIEF, 0.7 * surest[owner])
    coarse = np.zeros(beliefs.shape, owner.dtype)
    coarse[*points] = owner
    rows, columns = view.holders()
    labels = coarse.take(columns, 1).take(rows, 0)
    _smooth_seams(labels, coarse, view.scale)
    smooth = F.interpolate(torch.from_numpy(beliefs)[None, None], labels.shape, mode="bilinear")
    labels *= smooth[0, 0].numpy() >= 1
    if taken is not None:
        labels *= ~taken
    middles = view.middles()
    found = np.bincount(labels[middles[0][points[0]], middles[1][points[1]]], None, len(surest))
    for number in np.flatnonzero(found[1:] == 0) + 1:
        free = np.argwhere(labels == 0 if taken is None else (labels == 0) & ~taken)
        centre = (points[:, owner == number].mean(1) + 0.5) * view.scale
        labels[*free[np.hypot(*(free - centre).T).argmin()]] = number
    return labels


def _smooth_seams(labels: np.ndarray, coarse: np.ndarray, scale: np.ndarray) -> None:
    """Between the middles of four working pixels with two owners, the nearer ones outvote."""
    corners = coarse[:-1, :-1], coarse[:-1, 1:], coarse[1:, :-1], coarse[1:, 1:]
    # No owner is 0, which wraps around to the largest number when 1 is taken away.
    lowest = np.minimum.reduce([corner - 1 for corner in corners]) + 1
    cells = np.flatnonzero(lowest != np.maximum.reduce(corners))
    if not len(cells):
        return
    cell = np.array(np.divmod(cells, lowest.shape[1]))[..., None]
    owners = np.stack([corner[*cell] for corner in corners], -1)
    within = np.indices(np.ceil(scale).astype(int)).reshape(2, 1, -1)
    raw = np.ceil((cell + 0.5) * scale[:, None, None] - 0.5).astype(int) + within
    down, across = (raw + 0.5) / scale[:, None, None] - 0.5 - cell
    weights = [y * x for y in (1 - down, down) for x in (1 - across, across)]
    votes = np.stack(weights, -1) @ ((owners == owners.swapaxes(1, 2)) & (owners > 0))
    inside = (down < 1) & (across < 1)
    labels[*raw[:, inside]] = np.take_along_axis(owners[:, 0], votes.argmax(2), 1)[inside]
