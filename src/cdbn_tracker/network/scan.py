"""Run the network over whole images, tile by tile, and keep only what it says about nuclei."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, product
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cdbn_tracker.network.cdbn import CDBN, MASK, OUTPUTS, STRIDE
from cdbn_tracker.network.device import quick_precision, repeatable
from cdbn_tracker.network.lessons import beliefs

CPU_PIXELS, GPU_PIXELS, FEWEST_PIXELS = 130_000, 4_000_000, 4_000  # in one pass
FAINTEST_MASK = -1.4  # as a logit: a belief of 0.2
HALO = 12  # pixels that a tile sees beyond its own
SIDE_STEP = 32  # pixels; the network is quicker on shapes that it has met before

Box = tuple[slice, slice]


class Maps(NamedTuple):
    """The network's beliefs at some pixels of a stack of images."""

    pixels: np.ndarray  # (3, N): image, y, x
    values: np.ndarray  # (N, OUTPUTS)


def scan(network: CDBN, images: Tensor, lit: np.ndarray, wanted: np.ndarray | None = None) -> Maps:
    """The beliefs at the `wanted` pixels of (N, H, W) images, or else wherever a nucleus may be.

    `lit` marks the blocks of STRIDE pixels that are worth a look.
    """
    budget = CPU_PIXELS if network.device.type == "cpu" else GPU_PIXELS
    with torch.inference_mode(), repeatable(network.device), quick_precision(network.device):
        while True:
            try:
                parts = list(_passes(network, images, lit, wanted, budget))
                break
            except RuntimeError as error:
                if "out of memory" not in str(error) or (budget := budget // 4) < FEWEST_PIXELS:
                    raise
    parts.append(Maps(np.zeros((3, 0), int), np.zeros((0, OUTPUTS), np.float32)))
    pixels, values = zip(*parts, strict=True)
    return Maps(np.concatenate(pixels, 1), np.concatenate(values))


def _passes(
    network: CDBN, images: Tensor, lit: np.ndarray, wanted: np.ndarray | None, budget: int
) -> Iterator[Maps]:
    count = max(budget // images[0].numel(), 1)
    for first in range(0, len(images), count):
        batch = slice(first, first + count)
        for own, seen in _tiles(lit[batch].max(0), budget):
            output = network.blocks(images[batch, None, *seen].to(network.device))
            down, across = (
                slice((part.start - whole.start) // 2, (part.stop - whole.start) // 2)
                for part, whole in zip(own, seen, strict=True)
            )
            output = output[..., down, across].permute(0, 2, 3, 1).unflatten(3, (OUTPUTS, 4))
            if wanted is None:
                kept = output[..., MASK, :].contiguous() > FAINTEST_MASK
            else:
                kept = F.pixel_unshuffle(torch.from_numpy(wanted[batch, None, *own]), 2)
                kept = kept.permute(0, 2, 3, 1)
            at = np.array(np.unravel_index(np.flatnonzero(kept.cpu().numpy()), kept.shape))
            values = output.transpose(3, 4)[*torch.from_numpy(at).to(network.device)].float()
            image, y, x, corner = at
            y, x = own[0].start + 2 * y + corner // 2, own[1].start + 2 * x + corner % 2
            yield Maps(np.array([first + image, y, x]), beliefs(values).cpu().numpy())


def _tiles(lit: np.ndarray, budget: int) -> Iterator[tuple[Box, Box]]:
    """Boxes that cover the lit blocks without overlapping, each with the box that it must see."""
    shape, blocks = lit.shape, budget // STRIDE**2
    rows = ceil(shape[0] / max(isqrt(blocks), blocks // shape[1]))
    counts = rows, ceil(lit.size / rows / blocks)
    cuts = (np.linspace(0, side, n + 1).astype(int) for side, n in zip(shape, counts, strict=True))
    for (top, bottom), (left, right) in product(*map(pairwise, cuts)):
        if (tile := lit[top:bottom, left:right]).any():
            down = _spans(top + np.flatnonzero(tile.any(1)), shape[0])
            across = _spans(left + np.flatnonzero(tile.any(0)), shape[1])
            yield (down[0], across[0]), (down[1], across[1])


def _spans(blocks: np.ndarray, side: int) -> tuple[slice, slice]:
    start, stop, side = STRIDE * int(blocks[0]), STRIDE * int(blocks[-1] + 1), STRIDE * side
    low, high = max(start - HALO, 0), min(stop + HALO, side)
    length = min(ceil((high - low) / SIDE_STEP) * SIDE_STEP, side)
    low = min(low, side - length)
    return slice(start, stop), slice(low, low + length)
