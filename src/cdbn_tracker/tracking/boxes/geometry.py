"""Boxes as rows of y, x (the centre), height and width."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def side(box: np.ndarray) -> float:
    """That of a square with the same area."""
    return float(np.sqrt(box[2] * box[3]))


def at_edge(box: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether it comes within a quarter of its size of the image's edge."""
    return bool((np.minimum(box[:2], np.subtract(shape, 1) - box[:2]) < 0.75 * box[2:]).any())


def overlap(one: ArrayLike, other: ArrayLike) -> np.ndarray:
    """The intersection over the union."""
    pair = np.array(np.broadcast_arrays(one, other), float)
    centres, sizes = pair[..., :2], pair[..., 2:]
    shared = ((centres + sizes / 2).min(0) - (centres - sizes / 2).max(0)).clip(0).prod(-1)
    return shared / (sizes.prod(-1).sum(0) - shared)


def scattered(
    boxes: np.ndarray, rng: np.random.Generator, shift: float, scale: float, aspect: float
) -> np.ndarray:
    """Move each box at random. The deviations are in its sides, and in logs of its size."""
    noise, sizes = rng.normal(size=(len(boxes), 5)), boxes[:, 2:]
    reach = np.sqrt(sizes * np.sqrt(sizes.prod(1, keepdims=True)))  # further along a long side
    grown = np.exp(scale * noise[:, 2:3] + aspect * noise[:, 3:])
    return np.hstack([boxes[:, :2] + shift * reach * noise[:, :2], sizes * grown])


def around(box: np.ndarray, count: int, rng: np.random.Generator, *spreads: float) -> np.ndarray:
    """So many scattered copies of one box."""
    return scattered(np.tile(box, (count, 1)), rng, *spreads)


def of_outlines(outlines: np.ndarray) -> np.ndarray:
    """From rows of top, left, height and width."""
    return np.hstack([outlines[:, :2] + (outlines[:, 2:] - 1) / 2, outlines[:, 2:]])
