"""The nuclei of one training scene: what they share, and how each differs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from cdbn_tracker.network.cdbn import CONDENSED, DEAD, NEWBORN, WORKING_DIAMETER
from cdbn_tracker.simulation.chromatin import Look, Sprite, Stage, draw
from training.cutouts import MITOCHECK_DIAMETER

# For each stage: its share of the nuclei, its signal, and the state that it teaches.
STAGES = {
    Stage.INTERPHASE: (0.745, 1.0, None),
    Stage.PROPHASE: (0.02, 1.3, (CONDENSED, 0.6)),
    Stage.PROMETAPHASE: (0.045, 1.2, (CONDENSED, 1)),
    Stage.METAPHASE: (0.045, 1.2, (CONDENSED, 1)),
    Stage.EARLY_ANAPHASE: (0.015, 1.2, (CONDENSED, 1)),
    Stage.ANAPHASE: (0.04, 0.6, (NEWBORN, 1)),
    Stage.TELOPHASE: (0.05, 0.6, (NEWBORN, 0.8)),
    Stage.DEAD: (0.04, 0.8, (DEAD, 1)),
}


class Culture:
    """The traits that the nuclei of one scene share, and a supply of such nuclei."""

    def __init__(self, cutouts: dict[Stage, list[Sprite]], rng: np.random.Generator) -> None:
        self.cutouts, self.rng = cutouts, rng
        self.radius = WORKING_DIAMETER * rng.lognormal(0, 0.11)
        self.variety = rng.uniform(0.2, 1.3)
        self.spots = rng.choice(["usual", "dark", "bright"], p=[0.66, 0.14, 0.2])
        self.real_share = rng.choice([0, 0.3, 0.7]) if self.spots == "usual" else 0
        self.cytoplasm = rng.uniform(0.02, 0.22) if rng.random() < 0.25 else 0  # of the nucleus

    def level(self, stage: Stage) -> float:
        glare = self.rng.lognormal(0.3, 0.5) if stage is Stage.DEAD else 1
        return glare * np.exp(np.clip(self.rng.normal(0, self.variety), -3.8, 1.8))

    def stage(self) -> Stage:
        return list(STAGES)[self.rng.choice(len(STAGES), p=[row[0] for row in STAGES.values()])]

    def size(self, stage: Stage) -> float:
        """In typical radii. A few are polyploid giants, or the small one of an uneven pair."""
        odd = self.rng.choice([1, 1.35, 0.68], p=[0.9, 0.06, 0.04])
        return odd * self.rng.lognormal(0, 0.14) * (0.8 if STAGES[stage][1] < 0.7 else 1)

    def sprite(self, stage: Stage, size: float, angle: float) -> Sprite:
        rng = self.rng
        if stage is Stage.DEAD and rng.random() < 0.5:
            sprite = _shattered(size * self.radius, rng)
        elif self.cutouts.get(stage) and rng.random() < self.real_share:
            cutout = self.cutouts[stage][rng.integers(len(self.cutouts[stage]))]
            sprite = _turned(cutout, self.radius, rng)
        else:
            sprite = draw(self._look(), stage, size * self.radius, angle, rng)
        if rng.random() < (0.03 if stage is Stage.INTERPHASE else 0.2):  # rounded up, out of focus
            light = ndimage.gaussian_filter(np.pad(sprite.light, 5), rng.uniform(1, 2.8))
            return Sprite(light, np.pad(sprite.mask, 5))
        return sprite

    def _look(self) -> Look:
        """Other cell lines and markers show strong nucleoli, chromocentres or foci."""
        rng = self.rng
        look = Look.random(rng, lobed=rng.random() < 0.15)
        if rng.random() < 0.06:
            look = replace(look, aspect=rng.uniform(1.6, 2.3))
        if self.spots == "usual":
            return look
        if self.spots == "dark":
            spots = _spots(rng.integers(1, 5), 0.5, (0.15, 0.42), (-0.9, -0.4), rng)
        elif rng.random() < 0.5:
            spots = _spots(rng.integers(1, 5), 0.8, (0.1, 0.7), (0.3, 2.5), rng)
        else:
            spots = _spots(rng.integers(2, 12), 0.75, (0.08, 0.25), (0.3, 3), rng)
        return replace(look, spots=spots, mottled=rng.uniform(0.03, 0.3), dome=rng.uniform(0, 0.4))


def _spots(
    count: int, reach: float, sizes: tuple, contrasts: tuple, rng: np.random.Generator
) -> np.ndarray:
    low, high = np.transpose([(-reach, reach), (-reach, reach), sizes, contrasts])
    return rng.uniform(low, high, (count, 4))


def _shattered(radius: float, rng: np.random.Generator) -> Sprite:
    """An apoptotic nucleus: bright beads in a faint body, which still count as one."""
    reach = int(1.4 * radius) + 2
    grid = np.mgrid[-reach : reach + 1, -reach : reach + 1].T / radius
    count = rng.integers(3, 11)
    turns, away = rng.uniform(0, 2 * np.pi, count), rng.uniform(0.05, 0.6, count) ** 0.5
    places = rng.uniform(0.7, 1.05) * away[:, None] * np.c_[np.sin(turns), np.cos(turns)]
    sizes = rng.uniform(0.12, 0.55, count) / count**0.25
    distance = np.linalg.norm(grid[:, :, None] - places, axis=3)
    mask = ndimage.gaussian_filter((distance < sizes + 0.14).any(2) * 1.0, 0.2 * radius) > 0.4
    light = np.exp(-((distance / sizes) ** 3)) @ rng.lognormal(0, 0.4, count)
    light += rng.uniform(0.03, 0.4) * ndimage.gaussian_filter(mask * 1.0, 1.5)
    return Sprite((light / light.sum()).astype(np.float32), mask | (light == light.max()))


def _turned(sprite: Sprite, radius: float, rng: np.random.Generator) -> Sprite:
    zoom = 2 * radius / MITOCHECK_DIAMETER * rng.lognormal(0, 0.08)
    zoom *= min(1, (550 / sprite.mask.sum()) ** 0.3)
    reach, angle = int(0.6 * zoom * max(sprite.mask.shape)), rng.uniform(0, 2 * np.pi)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turned = (x + 1j * y) * np.exp(1j * angle) / zoom
    grid = np.stack([turned.imag, turned.real]) + np.reshape(sprite.mask.shape, (2, 1, 1)) / 2
    light = ndimage.map_coordinates(sprite.light, grid, order=1)
    mask = ndimage.map_coordinates(sprite.mask.astype(np.float32), grid, order=1) > 0.5
    return Sprite(light / light.sum(), mask)
