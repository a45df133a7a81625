"""The second paper's network: stacked sparse autoencoders under a logistic output."""

from __future__ import annotations

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from cdbn_tracker.network.crbm import off_sparsity
from cdbn_tracker.network.patches import SIDE

UNITS = (128, 64, 32)


class Autoencoder(nn.Module):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.Linear(inputs, units), nn.Linear(units, inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.encoder(inputs).relu_()

    def loss(self, inputs: Tensor, decay: float, penalty: float, sparsity: float) -> Tensor:
        """The paper's equation 1, for each sample. The last three are its lambda, mu and rho."""
        hidden = self(inputs)
        error = F.mse_loss(self.decoder(hidden), inputs, reduction="sum")
        weights = self.encoder.weight.square().sum() + self.decoder.weight.square().sum()
        off_target = off_sparsity(hidden.float().mean(0), sparsity)
        return (error + decay * weights) / len(inputs) + penalty * off_target


class SparseNetwork(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        sizes = (SIDE**2, *UNITS[:depth])
        self.layers = nn.ModuleList(Autoencoder(*pair) for pair in pairwise(sizes))
        self.output = nn.Linear(sizes[-1], 1)

    def forward(self, patches: Tensor) -> Tensor:
        """Standardised patches (N, SIDE, SIDE) to logits (N, 1)."""
        units = patches.flatten(1)
        for layer in self.layers:
            units = layer(units)
        return self.output(units)
