"""Markers that look unlike histones. The shipped weights were never shown these."""

from __future__ import annotations

from enum import Enum

import numpy as np
from scipy import ndimage

from cdbn_tracker.simulation.chromatin import Sprite


class Stain(Enum):
    HISTONE = "histone"
    ENVELOPE = "envelope"  # a bright rim around a dim interior, as with a lamin
    SPECKLES = "speckles"  # strong blotches that change from frame to frame


def restain(sprite: Sprite, stain: Stain, radius: float, rng: np.random.Generator) -> Sprite:
    if stain is Stain.HISTONE:
        return sprite
    if stain is Stain.ENVELOPE:
        depth = ndimage.distance_transform_edt(sprite.mask)
        light = sprite.mask * (0.12 + np.exp(-((depth / (0.2 * radius)) ** 2)))
    else:
        blotches = ndimage.gaussian_filter(rng.normal(size=sprite.mask.shape), 0.2 * radius)
        light = sprite.light * np.exp(1.1 * blotches / blotches.std())
    return Sprite((light / light.sum()).astype(np.float32), sprite.mask)
