"""Greedy, layer-wise pretraining of the CRBMs, by contrastive divergence."""

from __future__ import annotations

import logging

import numpy as np
import torch
from torch import Tensor, nn

from cdbn_tracker.network.crbm import CRBM

SPARSITY = (0.003, 0.005, 0.02, 0.02)  # the first two are the paper's
BATCH = 64
log = logging.getLogger(__name__)


def whiten(images: np.ndarray) -> Tensor:
    """Flatten the spectrum of (N, H, W) images, so that edges and not shading are left to learn."""
    pixels = torch.from_numpy(images).float()
    pixels -= pixels.mean((1, 2), keepdim=True)
    height, width = pixels.shape[1:]
    frequency = torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))
    white = torch.fft.irfft2(
        torch.fft.rfft2(pixels) * frequency * (-((frequency / 0.35) ** 4)).exp()
    )
    return (white / white.std())[:, None]


def pretrain(crbms: nn.ModuleList, visible: Tensor, steps: int, generator: torch.Generator) -> None:
    """Train each CRBM in turn on the pooled output of the one below."""
    for depth, (crbm, sparsity) in enumerate(zip(crbms, SPARSITY[: len(crbms)], strict=True)):
        error = train_layer(crbm, visible, sparsity, steps, generator)
        log.info("CRBM %d reconstructs all but %.2f of the variance", depth + 1, error)
        with torch.no_grad():
            visible = torch.cat([crbm(batch) for batch in visible.split(1024)])
            visible = (visible - visible.mean((0, 2, 3), keepdim=True)).div_(visible.std())


def train_layer(
    crbm: CRBM, visible: Tensor, sparsity: float, steps: int, generator: torch.Generator
) -> float:
    """Return the last reconstruction error."""
    with torch.no_grad():
        crbm.weight.normal_(0, 0.3 / crbm.weight[0].numel() ** 0.5, generator=generator)
        crbm.hidden_bias.fill_(np.log(sparsity))
    optimiser, error = torch.optim.Adam(crbm.parameters(), 3e-3), torch.ones(())
    for _ in range(steps):
        batch = visible[torch.randint(len(visible), (BATCH,), generator=generator)]
        loss, error = crbm.contrastive_loss(batch, generator, sparsity=sparsity, penalty=1.0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return float(error)


@torch.no_grad()
def transfer(crbms: nn.ModuleList, images: Tensor) -> None:
    """Keep the pretrained filters, with gains and biases that suit these images."""
    visible = images
    for crbm in crbms:
        crbm.weight /= crbm.bottom_up(visible).std((0, 2, 3))[:, None, None, None]
        crbm.hidden_bias -= crbm.bottom_up(visible).mean((0, 2, 3)) + 2 * np.log(crbm.pool)
        visible = crbm(visible)
