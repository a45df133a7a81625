"""The box that a click stands for."""

from __future__ import annotations

import numpy as np
import torch

from cdbn_tracker.network.patches import SIDE, cut

SMALLEST, LARGEST, STEP = 3.0, 200.0, 1.12  # the radii that are tried, in pixels
VIEW = 2.2  # radii each way
MARGIN = 1.25  # of the box, over the blob's diameter
SHIFTS = np.linspace(-0.6, 0.6, 7)  # radii by which a click may be off the blob's centre


def blob_at(image: np.ndarray, y: float, x: float) -> np.ndarray | None:
    """A square around the bright or dark blob that stands out most there, unless all is flat.

    That is the peak of the scale-normalised Laplacian of a Gaussian (Lindeberg 1998), weighed by
    how well the image fits its shape, or a cluster of cells would often win over one.
    """
    along = (np.arange(SIDE) + 0.5 - SIDE / 2) * 2 * VIEW / SIDE
    squared = along[:, None] ** 2 + along**2
    kernel = (1 - squared) * np.exp(-squared)
    kernel -= kernel.mean()
    kernel /= np.linalg.norm(kernel)
    shifts = np.stack(np.meshgrid(SHIFTS, SHIFTS), -1).reshape(-1, 2)
    shifts = shifts[np.hypot(*shifts.T) <= SHIFTS[-1] + 1e-9]
    best, most = None, 0.0
    for radius in np.exp(np.arange(*np.log([SMALLEST, min(LARGEST, min(image.shape) / 4), STEP]))):
        boxes = np.hstack([(y, x) + radius * shifts, np.full(shifts.shape, 2 * VIEW * radius)])
        patches = cut(image, boxes, torch.device("cpu")).numpy().astype(float)
        patches -= patches.mean((1, 2), keepdims=True)
        contrast, whole = abs((patches * kernel).sum((1, 2))), np.linalg.norm(patches, axis=(1, 2))
        fit = contrast / np.where(whole, whole, 1)
        if (merit := contrast * fit**3 / radius**0.3).max() > most:
            centre = boxes[merit.argmax(), :2].clip(0, np.subtract(image.shape, 1))
            best, most = np.r_[centre, [2 * MARGIN * radius] * 2], merit.max()
    return best
