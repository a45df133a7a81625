"""One region at the network's resolution, and the way back to raw pixels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from cdbn_tracker.network.cdbn import CDBN, STRIDE
from cdbn_tracker.network.scan import Maps, scan
from cdbn_tracker.tracking.prepare import compress, widest
from cdbn_tracker.tracking.region import Region

TINTS = 3  # the most channels, beside the tracked one, that help to tell neighbours apart
FAINT = 6.0  # noise levels
FAINTEST_LIGHT = 1.0  # noise levels, over a quarter of a nucleus, above the darkest quarter


class View:
    """Arrays are (frame, y, x) at working resolution."""

    def __init__(
        self,
        region: Region,
        signal: Tensor,
        tints: Sequence[Tensor] = (),
        faint: float = FAINT,
        floor: float = -np.inf,
    ) -> None:
        """`signal` is the region's, in units of the noise; `tints` are its other channels.

        A spot counts as faint up to the brightness `faint`, and in part up to twice that. Up to
        `floor` it is the background's grain.
        """
        # The bounds matter only if the frames that set the units were blank.
        self.region, self._signal = region, signal.nan_to_num(0).clamp_(-1e6, 1e6)
        self.tints = [tint[:, 0].clamp(-10, 10).numpy() for tint in tints]
        self.signal = self._signal[:, 0].numpy()
        self.faint, self.floor = faint, floor
        self.scale = region.size / self.signal.shape[1:]

    def read(self, network: CDBN, wanted: np.ndarray | None = None) -> Maps:
        """What the network believes about the `wanted` pixels, or else about its foreground."""
        lit = np.ones(np.floor_divide(self.signal.shape, (1, STRIDE, STRIDE)), bool)
        if wanted is None:
            level = F.avg_pool2d(self._signal, 2 * STRIDE, STRIDE)[:, 0].numpy()
            flat = level.reshape(len(level), -1)
            dark = np.partition(flat, flat.shape[1] // 4)[:, flat.shape[1] // 4].clip(None, 2)
            lit[:, -1] = lit[..., -1] = False
            lit[:, :-1, :-1] = level > (dark[:, None, None] + FAINTEST_LIGHT).clip(self.floor)
            lit = widest(lit, 2)
        return scan(network, compress(self._signal)[:, 0], lit, wanted)

    def to_raw(self, index: np.ndarray | int, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.scale - 0.5 + self.region.corners[index]

    def to_working(self, index: np.ndarray | int, points: np.ndarray) -> np.ndarray:
        return (points - self.region.corners[index] + 0.5) / self.scale - 0.5

    def middles(self) -> list[np.ndarray]:
        """The row and the column of the raw box at the middle of each working one."""
        sides = zip(self.signal.shape[1:], self.scale, strict=True)
        return [((np.arange(side) + 0.5) * scale).astype(int) for side, scale in sides]

    def holders(self) -> list[np.ndarray]:
        """The working row and column that holds each row and column of the raw box."""
        sides = zip(self.region.size, self.scale, strict=True)
        return [((np.arange(side) + 0.5) / scale).astype(int) for side, scale in sides]
