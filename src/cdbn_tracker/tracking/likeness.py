"""Quick guesses from each nucleus's likeliest self in nearby frames, made before linking."""

from __future__ import annotations

import numpy as np
from scipy import fft
from scipy.spatial import KDTree

from cdbn_tracker.network.cdbn import CONDENSED, NEWBORN
from cdbn_tracker.tracking.problem import Habits

FAR = 3.0  # diameters
CALMEST, WILDEST = Habits(0.08, 0.06, 0.1, 0.12), Habits(0.5, 0.3, 0.4, 0.4)


def likeliest(
    spots: np.ndarray, positions: np.ndarray, later: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The confident spots, the one most like each `later` frames on, and its distance, up to FAR.

    `positions` and distances are in diameters.
    """
    sure = np.flatnonzero((spots["confidence"] > 0.5) & (spots["doubleness"] < 0.3))
    looks = np.c_[np.log(spots["signal"]), 4 * np.nan_to_num(spots["tint"])]
    points = np.c_[10 * spots["frame"], positions, looks][sure]
    wanted = points + 10 * later * np.eye(points.shape[1])[0]
    _, match = KDTree(points, balanced_tree=False).query(wanted)
    return sure, sure[match], np.linalg.norm((points[match] - wanted)[:, :3], axis=1).clip(0, FAR)


def best_shift(images: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The (y, x) shift from the first of two images to the second.

    With it come their correlations at that shift and at none.
    """
    images = images - images.mean((1, 2), keepdims=True)
    shape = np.array(images.shape[1:])
    before, after = fft.rfft2(images, tuple(2 * shape))
    likeness = fft.irfft2(after * before.conj(), tuple(2 * shape))
    likeness /= np.linalg.norm(images[0]) * np.linalg.norm(images[1]) + 1e-9
    peak = np.array(np.unravel_index(likeness.argmax(), likeness.shape))
    return (peak + shape) % (2 * shape) - shape, likeness.max(), likeness[0, 0]


def usual_changes(spots: np.ndarray, positions: np.ndarray) -> Habits:
    """Judged by the clear nuclei, so that clutter does not loosen the costs."""
    own, other, steps = likeliest(spots, positions, 1)
    if not np.any(near := (steps < FAR / 2) & (spots["worth"][own] > 3)):
        return CALMEST
    before, after = spots.take(own[near]), spots.take(other[near])
    ratios = (abs(np.log(after[field] / before[field])) for field in ("signal", "area"))
    changes = [steps[near], *ratios, abs(after["stretch"] - before["stretch"])]
    scales = np.quantile(changes, 0.75, 1) * (0.7, 1, 1, 1)
    return Habits(*scales.clip(CALMEST, WILDEST).tolist())


def note_condensation(spots: np.ndarray, positions: np.ndarray) -> None:
    """Raise the mitotic states of spots that are denser than just before or just after.

    This holds for any marker and optics, also where the network does not recognise mitosis.
    """
    for state, later in ((CONDENSED, -1), (NEWBORN, 1)):
        own, other, distance = likeliest(spots, positions, later)
        same = abs(np.log(spots["signal"][other] / spots["signal"][own])) < 0.35
        density = np.log(spots["signal"] / spots["area"])
        denser = np.interp(density[own] - density[other], (0.2, 0.6), (0, 0.8))
        evidence = denser * same * (distance < 1)
        spots["states"][own, state] = np.maximum(spots["states"][own, state], evidence)
