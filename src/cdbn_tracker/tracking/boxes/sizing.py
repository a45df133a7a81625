"""The box that a click stands for."""

from __future__ import annotations

from itertools import product

import numpy as np
import torch

from cdbn_tracker.network.patches import SIDE, cut

SMALLEST, LARGEST, STEP = 3.0, 200.0, 1.12  # the radii that are tried, in pixels
VIEW = 2.2  # radii each way
MARGIN = 1.25  # of the box, over the blob's diameter
SHIFTS = np.linspace(-0.6, 0.6, 7)  # radii by which a click may be off the blob's centre
AIM = 0.4  # their deviation
SHAPES = ((1, 1), (1.2, 1 / 1.2), (1 / 1.2, 1.2))  # height and width


def blob_at(image: np.ndarray, y: float, x: float) -> np.ndarray | None:
    """A box around the bright or dark blob that stands out most there, unless all is flat.

    That is the peak of the scale-normalised Laplacian of a Gaussian (Lindeberg 1998), weighed by
    how well the image fits its shape, or a cluster of cells would often win over one.
    """
    along = (np.arange(SIDE) + 0.5 - SIDE / 2) * 2 * VIEW / SIDE
    squared = along[:, None] ** 2 + along**2
    kernel = (1 - squared) * np.exp(-squared)
    kernel -= kernel.mean()
    kernel /= np.linalg.norm(kernel)
    tries = np.array([(*shift, *shape) for shift in product(SHIFTS, SHIFTS) for shape in SHAPES])
    tries = tries[np.hypot(*tries[:, :2].T) <= SHIFTS[-1] + 1e-9]
    prior = np.exp(-(tries[:, :2] ** 2).sum(1) / (2 * AIM**2))
    best, most = None, 0.0
    for radius in np.exp(np.arange(*np.log([SMALLEST, min(LARGEST, min(image.shape) / 4), STEP]))):
        boxes = (y, x, 0, 0) + radius * tries * (1, 1, 2 * VIEW, 2 * VIEW)
        patches = cut(image, boxes, torch.device("cpu")).numpy().astype(float)
        patches -= patches.mean((1, 2), keepdims=True)
        contrast, whole = abs((patches * kernel).sum((1, 2))), np.linalg.norm(patches, axis=(1, 2))
        merit = prior * contrast * (contrast / np.where(whole, whole, 1)) ** 2 / radius**0.6
        if merit.max() > most:
            best, most = boxes[merit.argmax()] * (1, 1, MARGIN / VIEW, MARGIN / VIEW), merit.max()
            best[:2] = best[:2].clip(0, np.subtract(image.shape, 1))
    return best
