"""What the networks of the box methods are shown of an image."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cdbn_tracker.network.patches import SIDE, cut, standardised
from cdbn_tracker.recipes import Recipe

FAINT = 0.2  # of the object's contrast: a patch with less is not stretched to the full range
WAVES, BLUR = 6, 4.0  # shading is the first cosines of a patch, as a blur of this width leaves them
MOST_BRIGHTNESS = 3  # in the object's contrasts


class Lens:
    """Light is in units of the object's first patch, so no gain or offset of a camera matters."""

    def __init__(
        self, image: np.ndarray, box: np.ndarray, recipe: Recipe, device: torch.device
    ) -> None:
        self._recipe, self._device = recipe, device
        first = self._cut(image, box[None])
        self._level, self._contrast = float(first.mean()), float(first.std()) or 1.0
        waves = torch.cos(torch.outer(torch.arange(WAVES), torch.arange(SIDE) + 0.5) * np.pi / SIDE)
        waves = F.normalize(waves)
        kept = torch.exp(-((torch.arange(WAVES) * np.pi * BLUR / SIDE) ** 2) / 2)
        self._waves = torch.kron(waves, waves).to(device)
        self._removed = ((1 - recipe.shading) * torch.kron(kept, kept)).to(device)

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> Tensor:
        patches = self._cut(image, boxes).sub_(self._level).div_(self._contrast)
        brightness = patches.mean((1, 2), True).clamp_(-MOST_BRIGHTNESS, MOST_BRIGHTNESS)
        if self._recipe.shading < 1:
            flat = patches.flatten(1)
            flat.sub_((flat @ self._waves.T * self._removed) @ self._waves)
        return standardised(patches, FAINT).add_(brightness, alpha=self._recipe.brightness)

    def _cut(self, image: np.ndarray, boxes: np.ndarray) -> Tensor:
        context = self._recipe.context
        return cut(image, boxes * (1, 1, context, context), self._device)
