"""The first paper's network, which gives one score to a whole patch."""

from __future__ import annotations

from torch import Tensor, nn

from cdbn_tracker.network.crbm import CRBM, one_channel

UNITS = 192
CLASSES = 10  # of CIFAR-10


class PatchCDBN(nn.Module):
    """Two or three stacked CRBMs, a fully connected layer, and an output for each class."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        crbms = [CRBM(1, 12, 5, padded=False), CRBM(12, 24, 7, padded=False)]
        self.crbms = nn.ModuleList([*crbms, CRBM(24, 24, 3, pool=1)][:depth])
        self.units = nn.Linear(24 * 4 * 4, UNITS)
        self.output = nn.Linear(UNITS, CLASSES)

    def forward(self, patches: Tensor) -> Tensor:
        """Standardised patches (N, SIDE, SIDE) to logits (N, outputs)."""
        maps = one_channel(patches)
        for crbm in self.crbms:
            maps = crbm(maps)
        return self.output(self.units(maps.flatten(1)).relu_())
