"""The deep belief network, run convolutionally so that one pass maps every nucleus."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cdbn_tracker.network.crbm import CRBM, one_channel

WORKING_DIAMETER = 13.0  # images are resampled until a typical nucleus is this many pixels across
STRIDE = 4  # image sides must be multiples of this

# The output channels. All are logits but OFFSET, the (y, x) way to the nucleus's centre.
CENTRE, MASK, OFFSET, STATES = 0, 1, slice(2, 4), slice(4, 7)
CONDENSED, NEWBORN, DEAD = range(3)  # within STATES
OUTPUTS = 7
OFFSET_UNIT = 4.0  # pixels


class CDBN(nn.Module):
    """Three stacked CRBMs, two layers of context above them, and heads at input resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.crbms = nn.ModuleList([CRBM(1, 16, 5), CRBM(16, 32, 5), CRBM(32, 64, 3, pool=1)])
        self.context = nn.ModuleList([nn.Conv2d(64, 64, 3, padding=1) for _ in range(2)])
        self.units = nn.Conv2d(64, 192, 1)
        self.spread = nn.ConvTranspose2d(192, 32, 2, stride=2)
        self.detail = nn.Conv2d(16, 32, 3, padding=1)
        self.blend = nn.Conv2d(32, 32, 3, padding=1)
        self.heads = nn.Conv2d(32, OUTPUTS * 4, 1)

    @property
    def device(self) -> torch.device:
        return self.heads.weight.device

    def forward(self, images: Tensor) -> Tensor:
        """Prepared images (N, 1, H, W) to maps (N, OUTPUTS, H, W)."""
        return F.pixel_shuffle(self.blocks(images), 2)

    def blocks(self, images: Tensor) -> Tensor:
        """The same maps, with the four pixels of each 2 by 2 block as channels."""
        first, second, third = self.crbms
        edges = first(one_channel(images[:, 0]))
        parts = third(second(edges))
        for layer in self.context:
            parts = parts + layer(parts).relu_()
        mixed = self.spread(self.units(parts).relu_()).add_(self.detail(edges)).relu_()
        return self.heads(self.blend(mixed).relu_())
