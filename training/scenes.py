"""Training scenes: simulated and real nuclei, crowded together under varied optics."""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage

from cdbn_tracker.network.cdbn import MASK, STATES, WORKING_DIAMETER
from cdbn_tracker.network.lessons import wanted_maps
from cdbn_tracker.network.patches import resample
from cdbn_tracker.simulation.chromatin import Sprite, Stage, speck
from cdbn_tracker.simulation.optics import Optics, overlap, smooth_field
from cdbn_tracker.tracking.prepare import above_background, compress, noise_level
from training.culture import STAGES, Culture

SIDE = 128  # working pixels; scenes are drawn at twice that
FIELD = (2 * SIDE, 2 * SIDE)


class Scene:
    """Objects pasted into one field. Where nuclei meet, a pixel is labelled by the nearer."""

    def __init__(self) -> None:
        self.light = np.zeros(FIELD, np.float32)
        self.labels = np.zeros(FIELD, np.int32)
        self.claim = np.zeros(FIELD, np.float32)
        self.states = [np.zeros(3)]

    def covered(self, sprite: Sprite, position: np.ndarray) -> float:
        """The share of the sprite that would lie on other nuclei."""
        there, part = overlap(FIELD, sprite.mask.shape, position)
        return np.count_nonzero(self.labels[there][sprite.mask[part]]) / sprite.mask.sum()

    def add_light(
        self, sprite: Sprite, position: np.ndarray, signal: float, stacking: float
    ) -> None:
        """At `stacking` 1 the object lies over others; at 0 it presses on them without a seam."""
        there, part = overlap(FIELD, sprite.mask.shape, position)
        old, new = self.light[there], signal * sprite.light[part]
        self.light[there] = np.maximum(old, new) + stacking * np.minimum(old, new)

    def add_label(self, sprite: Sprite, position: np.ndarray, signal: float, stage: Stage) -> None:
        there, part = overlap(FIELD, sprite.mask.shape, position)
        if sprite.mask[part].sum() < 12:
            return
        self.states.append(np.zeros(3))
        if state := STAGES[stage][2]:
            self.states[-1][state[0]] = state[1]
        claim = ndimage.distance_transform_cdt(sprite.mask)[part] * signal / sprite.mask.sum()
        won = claim > self.claim[there]
        self.labels[there][won] = len(self.states) - 1
        self.claim[there][won] = claim[won]


def simulated_scene(cutouts: dict[Stage, list[Sprite]], rng: np.random.Generator) -> np.ndarray:
    """A prepared image stacked on its wanted maps: (1 + OUTPUTS, SIDE, SIDE)."""
    scene, culture = Scene(), Culture(cutouts, rng)
    radius, tolerance = culture.radius, rng.choice([0.04, 0.12, 0.22, 0.35])
    position = None
    for _ in range(int(rng.uniform(8, 75) * (WORKING_DIAMETER / radius) ** 2)):
        # A sister is like the last nucleus and lies alongside it; a neighbour only lies close.
        kin = rng.choice(["stranger", "neighbour", "sister"], p=[0.4, 0.3, 0.3])
        if kin != "sister" or position is None:
            stage, angle = culture.stage(), rng.uniform(0, 2 * np.pi)
            level, size = culture.level(stage), culture.size(stage)
        sprite = culture.sprite(stage, size * rng.lognormal(0, 0.05), angle + rng.normal(0, 0.3))
        bearing = rng.uniform(0, 2 * np.pi)
        if kin == "sister":
            bearing = angle + rng.choice([-0.5, 0.5]) * np.pi + rng.normal(0, 0.7)
        if kin == "stranger" or position is None:
            position = rng.uniform(-8, np.add(FIELD, 8))
        steps = np.arange(rng.uniform(1, 1.7), 3, 0.1)[:, None] * radius
        places = position + steps * np.array([np.sin(bearing), np.cos(bearing)])
        position = next((p for p in places if scene.covered(sprite, p) <= tolerance), None)
        if position is not None:
            typical = np.pi * radius**2
            area = sprite.mask.sum() if stage is Stage.INTERPHASE else typical
            signal = level * rng.lognormal(0, 0.1) * STAGES[stage][1] * np.sqrt(area * typical)
            scene.add_light(sprite, position, signal, np.clip(rng.uniform(-0.5, 1.5), 0, 1))
            scene.add_label(sprite, position, signal, stage)
            _litter(scene, position, radius, level, 4 if stage is Stage.DEAD else 0.1, rng)
    for place in rng.uniform(0, FIELD, (rng.integers(6), 2)):
        _litter(scene, place, radius, rng.lognormal(-0.7, 1), 1, rng)
    if culture.cytoplasm:
        scene.light += culture.cytoplasm * _cell_bodies(scene, radius, rng)
    core = rng.uniform(0.4, 1.4) if rng.random() < 0.92 else rng.uniform(1.4, 3)
    light = Optics(core, rng.uniform(3, 9), rng.uniform(0, 0.22)).blur(scene.light)
    return _lesson(_expose(light, rng), scene.labels, np.array(scene.states), rng)


def bowl_scene(
    image: np.ndarray, labels: np.ndarray, diameter: float, rng: np.random.Generator
) -> np.ndarray:
    """The same, cut from a real image. Small images are continued by dark background."""
    step = diameter / (2 * WORKING_DIAMETER * rng.lognormal(0, 0.12))
    slack = np.array(image.shape) - step * np.array(FIELD)
    corner = rng.uniform(np.minimum(slack, 0), np.maximum(slack, 0))
    grid = np.indices(FIELD) * step + corner[:, None, None]
    light = ndimage.gaussian_filter(image.astype(np.float32), max(step - 1, 0) / 2)
    floor = np.percentile(light[labels == 0], 20)
    light = ndimage.map_coordinates(light - floor, grid, order=1)
    light /= max(np.median(image[labels > 0]) - floor, 1)
    labels = ndimage.map_coordinates(labels, grid, order=0).astype(int)
    return _lesson(_expose(light, rng), labels, np.zeros((labels.max() + 1, 3)), rng)


def _cell_bodies(scene: Scene, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Marker that leaks into the cytoplasm, which lies unevenly around each nucleus."""
    grid = np.indices(FIELD) + 0.6 * radius * np.stack(
        [smooth_field(FIELD, 3 * radius, rng) for _ in "yx"]
    )
    spread = ndimage.gaussian_filter(scene.light, rng.uniform(0.6, 1.1) * radius, truncate=2.5)
    lumps = np.exp(0.3 * smooth_field(FIELD, radius, rng))
    return 2.5 * lumps * ndimage.map_coordinates(spread, grid, order=1, mode="nearest")


def _haze(rng: np.random.Generator) -> np.ndarray:
    """Soft patches, in units of the noise: autofluorescence, and things far out of focus."""
    haze = np.zeros(FIELD)
    for _ in range(rng.integers(1, 9)):
        width = WORKING_DIAMETER * rng.uniform(0.7, 1.8) * rng.lognormal(0, 0.2, 2)
        away = (np.arange(FIELD[0]) - rng.uniform(0, FIELD)[:, None]) / width[:, None]
        haze += rng.lognormal(0.4, 0.8) * np.outer(*np.exp(-(away**2) / 2))
    return haze * np.exp(rng.uniform(0, 0.3) * smooth_field(FIELD, WORKING_DIAMETER, rng))


def _litter(
    scene: Scene,
    near: np.ndarray,
    radius: float,
    level: float,
    count: float,
    rng: np.random.Generator,
) -> None:
    """About `count` specks, which shine but are not nuclei."""
    for _ in range(rng.poisson(count)):
        size = radius * rng.uniform(0.07, 0.26)
        signal = level * rng.uniform(0.4, 2) * np.pi * size**2
        scene.add_light(speck(size), near + rng.normal(0, 0.8 * radius, 2), signal, 1)


def _expose(light: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add uneven background, dust shadows and noise to light in which a nucleus is about 1."""
    if rng.random() < 0.1:  # saturation
        light = light.clip(None, rng.uniform(1.5, 4))
    light = light * np.exp(rng.uniform(np.log(2), np.log(400)))
    background = rng.uniform(0, 1.2) * smooth_field(FIELD, rng.uniform(80, 250), rng)
    if rng.random() < 0.25:  # the glow of cytoplasm, or its negative
        glow = smooth_field(FIELD, rng.uniform(30, 60), rng).clip(0, 1)
        background += rng.uniform(-1, 1) * glow
    if rng.random() < 0.4:
        background += _haze(rng)
    noise = ndimage.gaussian_filter(rng.normal(size=FIELD), rng.uniform(0, [0.5, 0.9]))
    noise *= np.sqrt(1 + rng.uniform(0, 0.12) * light.clip(0)) / noise.std()
    image = light + background + noise
    return image.clip(rng.uniform(-1, 1)) if rng.random() < 0.08 else image


def _lesson(
    image: np.ndarray,
    labels: np.ndarray,
    states: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    signal = above_background(resample(torch.from_numpy(image).float()[None, None], (SIDE, SIDE)))
    prepared = compress(signal / (noise_level(signal) * rng.lognormal(0, 0.25)))
    blocks = labels.reshape(SIDE, 2, SIDE, 2)
    coarse = np.where(labels[::2, ::2] > 0, labels[::2, ::2], blocks.max((1, 3)))
    areas = np.bincount(labels.ravel()).clip(1)
    centres = [np.bincount(labels.ravel(), axis.ravel()) / areas for axis in np.indices(FIELD)]
    maps = wanted_maps(coarse, (np.transpose(centres)[1:] - 0.5) / 2)
    maps[MASK] = (blocks > 0).mean((1, 3))
    maps[STATES] = states[coarse].transpose(2, 0, 1)
    return np.concatenate([prepared[0].numpy(), maps]).astype(np.float16)
