"""The life of simulated cells: they wander, jostle, divide and die."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from cdbn_tracker.simulation.chromatin import Look, Stage
from cdbn_tracker.simulation.stains import Stain

MINUTES_TO_DIVISION = (
    (6, Stage.EARLY_ANAPHASE),
    (35, Stage.METAPHASE),
    (55, Stage.PROMETAPHASE),
    (75, Stage.PROPHASE),
)
MINUTES_FROM_BIRTH = ((18, Stage.ANAPHASE), (55, Stage.TELOPHASE))


@dataclass(frozen=True)
class Scenario:
    """What to simulate. Lengths are in pixels, times in minutes, light in camera counts."""

    shape: tuple[int, int] = (256, 256)
    frames: int = 40
    cells: int = 8
    diameter: float = 26
    pixel_size_um: float = 0.645
    interval_min: float = 30
    cycle_min: float = 1100
    speed: float = 0.1  # typical step in 30 minutes, in diameters
    spacing: float = 1.1  # nuclei push each other to this many diameters; below 1 they overlap
    brightness: float = 700
    dim_share: float = 0.15
    lobed_share: float = 0.1
    death_share: float = 0.05
    debris: int = 6
    bleach_to: float = 0.8  # the share of the light that is left in the last frame
    offset: int = 32768
    stain: Stain = Stain.HISTONE
    reporter: bool = False  # add a channel that rises from S phase and drops at division
    sensor: str | None = None  # add the channels of this sensor, such as "FUCCI(SA)"
    marker: bool = True  # without it, a sensor's channels are the only ones
    lacking: tuple[tuple[str, ...], ...] = ()  # the reporters that each first family lacks
    bleed_through: float = 0  # the share of the marker's light that reaches a sensor's channels
    seed: int = 0


@dataclass
class Cell:
    track_id: int
    parent_id: int
    position: np.ndarray
    velocity: np.ndarray
    angle: float
    look: Look
    size: float
    expression: float
    age: float
    cycle: float
    dies_at: float
    lacks: tuple[str, ...] = ()  # reporters

    @property
    def progress(self) -> float:
        return min(self.age, self.dies_at, self.cycle) / self.cycle

    @property
    def stage(self) -> Stage:
        if self.age >= self.dies_at:
            return Stage.DEAD
        early = (stage for limit, stage in MINUTES_FROM_BIRTH if self.age < limit)
        late = (stage for limit, stage in MINUTES_TO_DIVISION if self.cycle - self.age < limit)
        return next(early, None) or next(late, Stage.INTERPHASE)

    @property
    def radius(self) -> float:
        return self.size * np.sqrt(0.62 + 0.75 * self.progress)

    @property
    def histone(self) -> float:
        """The total marker signal, which doubles over a cycle."""
        return self.expression * (1 + self.progress) / 1.5

    @property
    def reporter(self) -> float:
        """Like geminin: absent in G1, then rising until division."""
        return self.histone * (0.03 + max(self.progress - 0.4, 0) / 0.6)


class Colony:
    """The cells of one field, one frame at a time."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.scenario, self.rng, self._ids = scenario, rng, count(1)
        self.cells = [self._founder() for _ in range(scenario.cells)]
        for cell, lacks in zip(self.cells, scenario.lacking, strict=False):
            cell.lacks = lacks
        for _ in range(10):
            self._jostle()

    def advance(self) -> None:
        scenario, rng = self.scenario, self.rng
        pace = np.sqrt(scenario.interval_min / 30)
        for cell in self.cells:
            cell.age += scenario.interval_min
            step = scenario.speed * scenario.diameter * pace
            step *= {Stage.PROMETAPHASE: 2, Stage.DEAD: 0.5}.get(cell.stage, 1)
            cell.velocity = 0.5 * cell.velocity + rng.normal(0, 0.7 * step, 2)
            cell.position = cell.position + cell.velocity
            cell.angle += rng.normal(0, 0.2 * pace)
        self.cells = [new for cell in self.cells for new in self._offspring(cell)]
        for _ in range(3):
            self._jostle()

    def _founder(self) -> Cell:
        scenario, rng = self.scenario, self.rng
        shape, dim = np.array(scenario.shape), rng.random() < scenario.dim_share
        look, cycle, dies_at = self._destiny()
        return Cell(
            track_id=next(self._ids),
            parent_id=0,
            position=rng.uniform(0.12 * shape, 0.88 * shape),
            velocity=np.zeros(2),
            angle=rng.uniform(0, np.pi),
            look=look,
            size=scenario.diameter / 2 * rng.lognormal(0, 0.07),
            expression=rng.uniform(0.06, 0.2) if dim else rng.lognormal(0, 0.3),
            age=rng.uniform(0.06, 0.92) * min(cycle, dies_at),
            cycle=cycle,
            dies_at=dies_at,
        )

    def _destiny(self) -> tuple[Look, float, float]:
        """A new cell's look, cycle length and age at death."""
        scenario, rng = self.scenario, self.rng
        look = Look.random(rng, lobed=rng.random() < scenario.lobed_share)
        cycle = scenario.cycle_min * rng.lognormal(0, 0.1)
        doomed = rng.random() < scenario.death_share
        return look, cycle, rng.uniform(0.3, 0.9) * cycle if doomed else np.inf

    def _offspring(self, cell: Cell) -> list[Cell]:
        if cell.age < cell.cycle or cell.stage is Stage.DEAD:
            return [cell]
        spindle = np.array([np.cos(cell.angle), -np.sin(cell.angle)])
        reach = self.rng.uniform(0.5, 0.8) * self.scenario.diameter
        daughters = []
        for side in (-1, 1):
            look, cycle, dies_at = self._destiny()
            daughters.append(
                replace(
                    cell,
                    track_id=next(self._ids),
                    parent_id=cell.track_id,
                    position=cell.position + side * reach * spindle,
                    look=look,
                    expression=cell.expression * self.rng.lognormal(0, 0.03),
                    age=cell.age - cell.cycle,
                    cycle=cycle,
                    dies_at=dies_at,
                )
            )
        return daughters

    def _jostle(self) -> None:
        positions = np.array([cell.position for cell in self.cells]).reshape(-1, 2)
        radii = np.array([cell.radius for cell in self.cells])
        apart = positions[:, None] - positions
        distance = np.linalg.norm(apart, axis=2) + 1e-6
        squeeze = (self.scenario.spacing * (radii[:, None] + radii) - distance).clip(0)
        pushes = 0.3 * (apart * (squeeze / distance)[..., None]).sum(1)
        for cell, push in zip(self.cells, pushes, strict=True):
            cell.position = cell.position + push
