"""Film a simulated colony, and write down the truth."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.sensors import reporters
from cdbn_tracker.simulation.chromatin import Sprite, Stage, draw, speck
from cdbn_tracker.simulation.colony import Cell, Colony, Scenario
from cdbn_tracker.simulation.optics import Optics, overlap, smooth_field
from cdbn_tracker.simulation.reporters import Timetable
from cdbn_tracker.simulation.stains import restain

BACKGROUND = 280
READ_NOISE = 6
COUNTS_PER_PHOTON = 0.12
FULL_WELL = 4095
FLICKER = 0.04  # of a sensor's light from frame to frame, as from a change of focus
TRUTH_COLUMNS = ["track_id", "parent_id", "frame", "y", "x", "stage", "area_px", "touches_border"]


class Simulation(NamedTuple):
    """A TCYX uint16 movie, and a truth table with a row per visible nucleus and frame.

    The truth's `chN_mean` and `chN_sum` hold the nucleus's own light inside its true outline,
    after the optics and without background, noise or neighbours.
    """

    pixels: np.ndarray
    truth: pd.DataFrame


def simulate(scenario: Scenario) -> Simulation:
    """Make a movie. The same scenario always gives the same pixels."""
    life, looks, camera = np.random.default_rng(scenario.seed).spawn(3)
    colony = Colony(scenario, life)
    optics = Optics(core=scenario.diameter / 26, halo=scenario.diameter / 5, halo_share=0.08)
    background = BACKGROUND * (
        1 + 0.03 * smooth_field(scenario.shape, 10 * scenario.diameter, life)
    )
    debris = life.uniform(0, scenario.shape, (scenario.debris, 2))
    stained = 1 + scenario.reporter
    channels = stained + (len(reporters(scenario.sensor)) if scenario.sensor else 0)
    phases = {}
    unit_signal = scenario.brightness * np.pi * scenario.diameter**2 / 4
    pixels = np.empty((scenario.frames, channels, *scenario.shape), np.uint16)
    rows = []
    for frame in range(scenario.frames):
        gain = unit_signal * scenario.bleach_to ** (frame / max(scenario.frames - 1, 1))
        light = np.zeros(pixels.shape[1:], np.float32)
        specks = [(position, 0.012) for position in debris]
        for cell in colony.cells:
            sprite = draw(cell.look, cell.stage, cell.radius, cell.angle, looks)
            sprite = restain(sprite, scenario.stain, cell.radius, looks)
            signals = gain * np.array([cell.histone, cell.reporter][:stained])
            if cell.stage is Stage.DEAD:
                signals *= 0.7
                specks += _fragments(cell)
            _shine(light[:stained], sprite, cell.position, signals)
            if scenario.sensor:
                own = np.random.default_rng([scenario.seed, cell.track_id])
                timetable = Timetable.random(scenario.sensor, cell.cycle, own)
                phases[cell.track_id, frame] = None if cell.lacks else timetable.phase(cell.age)
                levels = timetable.levels(cell.age) * looks.lognormal(
                    0, FLICKER, channels - stained
                )
                levels *= [name not in cell.lacks for name in reporters(scenario.sensor)]
                amounts = gain * cell.expression * (cell.radius / cell.size) ** 2 * levels
                _shine(light[stained:], _dissolved(cell, sprite), cell.position, amounts)
            rows += _truth(frame, cell, sprite, signals, optics, scenario.shape)
        for position, signal in specks:
            _shine(light[:1], speck(scenario.diameter / 11), position, np.array([gain * signal]))
        light[stained:] += scenario.bleed_through * light[0]
        expected = np.stack([optics.blur(channel) for channel in light]) + background
        noise = np.sqrt(READ_NOISE**2 + COUNTS_PER_PHOTON * expected)
        pixels[frame] = camera.normal(expected, noise).round().clip(0, FULL_WELL) + scenario.offset
        colony.advance()
        debris = debris + life.normal(0, 0.1 * scenario.diameter, debris.shape)
    measures = [f"ch{channel}_{name}" for channel in range(stained) for name in ("mean", "sum")]
    truth = pd.DataFrame(rows, columns=TRUTH_COLUMNS + measures)
    if scenario.sensor:
        truth["phase"] = [
            phases[row] for row in zip(truth["track_id"], truth["frame"], strict=True)
        ]
    if not scenario.marker:
        return Simulation(pixels[:, stained:], truth.drop(columns=measures))
    return Simulation(pixels, truth)


def _dissolved(cell: Cell, nucleus: Sprite) -> Sprite:
    """A sensor fills the rounded cell while that has no nuclear envelope."""
    if cell.stage in (Stage.INTERPHASE, Stage.PROPHASE, Stage.TELOPHASE, Stage.DEAD):
        return nucleus
    return speck(1.05 * cell.radius)


def _shine(light: np.ndarray, sprite: Sprite, position: np.ndarray, signals: np.ndarray) -> None:
    there, part = overlap(light.shape[1:], sprite.light.shape, position)
    light[:, *there] += signals[:, None, None] * sprite.light[part]


def _fragments(cell: Cell) -> list[tuple[np.ndarray, float]]:
    """The position and signal of each piece that a dead nucleus has shed."""
    bearings = cell.angle + np.array([0.0, 1.7, 3.9])
    reach = cell.radius * min(0.7 + (cell.age - cell.dies_at) / 600, 1.3)
    offsets = reach * np.stack([np.sin(bearings), np.cos(bearings)], 1)
    return [(cell.position + offset, 0.06 * cell.histone) for offset in offsets]


def _truth(
    frame: int,
    cell: Cell,
    sprite: Sprite,
    signals: np.ndarray,
    optics: Optics,
    shape: tuple[int, int],
) -> list[tuple]:
    """The cell's row, or none while more than two thirds of it lie outside the field."""
    there, part = overlap(shape, sprite.light.shape, cell.position)
    mask = sprite.mask[part]
    area = int(mask.sum())
    if area < sprite.mask.sum() / 3:
        return []
    y, x = np.argwhere(mask).mean(0) + np.array([there[0].start, there[1].start])
    sums = signals * optics.blur(sprite.light)[part][mask].sum()
    measures = [value for total in sums for value in (total / area, total)]
    cut = area < sprite.mask.sum()
    return [(cell.track_id, cell.parent_id, frame, y, x, cell.stage.value, area, cut, *measures)]
