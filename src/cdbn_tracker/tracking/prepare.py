"""Turn raw pixels into what the network expects, whatever the camera."""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from cdbn_tracker.network.cdbn import STRIDE
from cdbn_tracker.network.patches import resample

BACKGROUND_REACH = 7  # in blocks of STRIDE working pixels: about two nuclei each way


def working_shape(shape: tuple[int, ...] | np.ndarray, step: float) -> tuple[int, int]:
    """The size at which the network sees `shape`, with `step` raw pixels to a working one."""
    height, width = (STRIDE * max(round(side / step / STRIDE), 2) for side in shape)
    return height, width


def shrunk(images: Tensor, shape: tuple[int, int]) -> Tensor:
    """Resample (N, 1, H, W) images. A new pixel is NaN if most of what it covers is missing."""
    small = resample(images, shape)
    if small.sum().isfinite():
        return small
    share = resample(images.isfinite().float(), shape)
    return (resample(images.nan_to_num(0, 0, 0), shape) / share).masked_fill_(share < 0.5, np.nan)


def above_background(images: Tensor) -> Tensor:
    """Subtract the smooth floor on which nuclei stand from (N, 1, H, W) working images."""
    size, reach = 2 * BACKGROUND_REACH + 1, BACKGROUND_REACH
    depths = -F.avg_pool2d(images, STRIDE).numpy()
    for depth in depths[:, 0]:
        if (missing := np.isnan(depth)).any() and not missing.all():
            nearest = ndimage.distance_transform_edt(missing, None, False, return_indices=True)
            depth[:] = depth[*nearest]
    floor = torch.from_numpy(widest(depths, reach))
    for kernel, padding in (((size, 1), (reach, 0)), ((1, size), (0, reach))):
        floor = F.avg_pool2d(floor, kernel, 1, padding, count_include_pad=False)
    return F.interpolate(floor, images.shape[2:], mode="bilinear").add_(images)


def widest(images: np.ndarray, reach: int) -> np.ndarray:
    """The maximum within `reach` pixels in y and x. Doubling steps beat the general filters."""
    for axis in (-1, -2):
        covered = 0
        while step := min(covered + 1, reach - covered):
            old, images = images.swapaxes(0, axis), images.copy()
            new = images.swapaxes(0, axis)
            np.maximum(old[step:], old[:-step], out=new[step:])
            np.maximum(new[:-step], old[step:], out=new[:-step])
            covered += step
    return images


def noise_level(images: Tensor, brightest: float = np.inf) -> float:
    """The noise in the darker half of (N, 1, H, W) working images, after `above_background`.

    It is never taken as less than a five-hundredth of the bright nuclei, so that images with a
    clipped or denoised background are not stretched without bound. Light above `brightest` counts
    is not that of nuclei. The noise is NaN if no pixel is known.
    """
    blocks = F.pixel_unshuffle(images, STRIDE)
    level, spread = blocks.mean(1).flatten(), blocks.std(1).flatten()
    level, spread = level[known := level.isfinite()], spread[known]
    if not len(level):
        return np.nan
    noise = spread[level <= level.median()].median()
    bright = level.kthvalue(int(0.998 * len(level)) + 1).values
    return max(float(noise), min(float(bright), brightest) / 500, torch.finfo(torch.float32).tiny)


def compress(signal: Tensor) -> Tensor:
    """Bring a signal in units of the noise to a range in which dim and bright nuclei look alike."""
    scaled = (signal / 4).clamp_(-2, 1e4)
    return (scaled * scaled).add_(1).sqrt_().add_(scaled).log_().div_(2)  # asinh, but much faster
