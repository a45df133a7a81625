"""What every method learns from, when, and by what rule."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

Item = TypeVar("Item")
Network = TypeVar("Network", bound=nn.Module)


class SampleSets(Generic[Item]):
    """The first paper's three sets of positives, and the second paper's rule for updates."""

    def __init__(self, long_term_frames: int, low_confidence: float, stale_frames: int) -> None:
        self.ground_truth: list[Item] = []
        self.long_term: deque[list[Item]] = deque(maxlen=long_term_frames)
        self.short_term: list[Item] = []
        self.updates = 0
        self._low_confidence, self._stale_frames = low_confidence, stale_frames
        self._frames_since_update = stale_frames

    @property
    def sets(self) -> tuple[list[Item], list[Item], list[Item]]:
        recent = [sample for frame in self.long_term for sample in frame]
        return self.ground_truth, recent, self.short_term

    def is_due(self, frames: int, confidence: float) -> bool:
        """Whether to update, now that so many more frames were tracked with this confidence."""
        self._frames_since_update += frames
        return confidence < self._low_confidence or self._frames_since_update >= self._stale_frames

    def note_update(self) -> None:
        self.updates += 1
        self._frames_since_update = 0


class Descent:
    """Gradient descent with momentum. A gradient longer than 1 is shortened to that."""

    def __init__(self, network: nn.Module, rate: float, momentum: float) -> None:
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._rate, self._momentum = rate, momentum
        self._velocities = [torch.zeros_like(weight) for weight in self._weights]

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        with torch.no_grad():
            length = torch.stack([gradient.norm() for gradient in gradients]).norm()
            for weight, velocity, gradient in zip(
                self._weights, self._velocities, gradients, strict=True
            ):
                velocity.mul_(self._momentum).add_(gradient / length.clamp(min=1))
                weight.sub_(velocity, alpha=self._rate)


def initialise(network: Network, rng: np.random.Generator, gain: float = 1) -> Network:
    """Draw the weights of its linear layers as PyTorch does, but from this generator."""
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, nn.Linear):
                bound = gain / layer.in_features**0.5
                layer.weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, layer.weight.shape)))
                layer.bias.zero_()
    return network
