"""Markers that look unlike histones. The shipped weights were never shown these."""

from __future__ import annotations

from enum import Enum

import numpy as np
from scipy import ndimage

from cdbn_tracker.simulation.chromatin import Sprite


class Stain(Enum):
    HISTONE = "histone"
    ENVELOPE = "envelope"  # a patchy rim around a dark interior, as with a lamin
    SPECKLES = "speckles"  # strong blotches that change from frame to frame
    CLEFT = "cleft"  # a dark groove that runs across the nucleus, at a new angle in each frame


def restain(sprite: Sprite, stain: Stain, radius: float, rng: np.random.Generator) -> Sprite:
    if stain is Stain.HISTONE:
        return sprite
    blotches = ndimage.gaussian_filter(rng.normal(size=sprite.mask.shape), 0.25 * radius)
    blotches /= blotches.std()
    if stain is Stain.ENVELOPE:
        depth = ndimage.distance_transform_edt(sprite.mask) / radius
        light = sprite.mask * (0.01 + np.exp(-((depth / 0.15) ** 2))) * np.exp(0.6 * blotches)
    elif stain is Stain.SPECKLES:
        light = sprite.light * np.exp(2 * blotches)
    else:
        y, x = (np.indices(sprite.mask.shape) - len(sprite.mask) // 2) / radius
        angle = rng.uniform(0, np.pi)
        across = y * np.cos(angle) + x * np.sin(angle) - rng.normal(0, 0.15)
        light = sprite.light * (1 - 0.9 * np.exp(-((across / 0.25) ** 2)))
    return Sprite((light / light.sum()).astype(np.float32), sprite.mask)
