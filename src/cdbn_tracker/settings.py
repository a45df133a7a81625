"""Everything that a user can choose, and the only home of its defaults."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.recipes import RECIPES, recipe_for
from cdbn_tracker.sensors import Sensor

METHODS = ("lineage", *RECIPES)
DEPTHS = (2, 3)
FOR_BOXES = ("depth", "published", "constants")  # the lineage method has no use for them
DEVICES = ("auto", "cpu", "cuda", "mps")
ADJUSTABLE = ("pixel_size", "interval", "sensor", "arrest_hours")  # once there are tracks
READING = ("axes", "position", "pattern", "z")  # they decide which pixels a movie has
DIAMETER_RANGE = (6.0, 400.0)  # pixels
SMALLEST_BOX = 4  # pixels a side


class Click(NamedTuple):
    """A frame, counted from 0, and a position in pixels of the raw image."""

    frame: int
    y: float
    x: float

    def __str__(self) -> str:
        return f"frame {self.frame}, y {self.y:.0f}, x {self.x:.0f}"

    @classmethod
    def of(cls, values: object) -> Click:
        """Check three numbers from a user."""
        return cls(*_numbers(values, 3, "A click is a whole frame number, then y and x"))


class Box(NamedTuple):
    """A frame, the centre of a box in it, and its size, in pixels of the raw image."""

    frame: int
    y: float
    x: float
    height: float
    width: float

    def __str__(self) -> str:
        return str(Click(*self[:3]))

    @classmethod
    def of(cls, values: object) -> Box:
        """Check five numbers from a user."""
        meaning = "A box is a whole frame number, y and x of its centre, then height and width"
        box = cls(*_numbers(values, 5, meaning))
        if min(box.height, box.width) < SMALLEST_BOX:
            raise TrackerError(f"A box is at least {SMALLEST_BOX} px a side; got {values!r}.")
        return box


Start = Click | Box  # of a track


def starts_of(
    clicks: Iterable[object] | None, boxes: Iterable[object] | None
) -> list[Start] | None:
    """A user's clicks and then boxes, or None for every nucleus."""
    if clicks is None and boxes is None:
        return None
    return [
        *map(Click.of, () if clicks is None else clicks),
        *map(Box.of, () if boxes is None else boxes),
    ]


def _numbers(values: Any, count: int, meaning: str) -> list[Any]:
    try:
        frame, *others = map(float, values)
    except (TypeError, ValueError):
        frame, others = math.nan, []
    fits = len(others) == count - 1 and frame.is_integer() and math.isfinite(sum(others))
    if isinstance(values, str) or not fits:
        raise TrackerError(f"{meaning}; got {values!r}.")
    return [int(frame), *others]


def number_or_name(text: str) -> int | str:
    """A position or a z plane as it is typed."""
    return int(text) if (text := text.strip()).isdecimal() else text


def whole_number(value: object, name: str) -> int:
    """A frame or an id from a user. Rows of a table give these as floats."""
    if not (isinstance(value, Real) and float(value).is_integer()):
        raise TrackerError(f"{name} must be a whole number, not {value!r}.")
    return int(float(value))


@dataclass(frozen=True)
class Settings:
    """None means: read it from the file, or find it from the movie."""

    channel: int | None = None
    axes: str | None = None
    position: int | str | None = None  # a number from 0, or a name
    pattern: str | None = None  # a regular expression for the names of a folder's files
    z: int | str = "max"
    pixel_size: float | None = None  # µm
    interval: float | None = None  # minutes
    offset: float | None = None  # counts
    diameter: float | None = None  # pixels
    model: str | Path | None = None
    fine_tune: bool = True
    device: str = "auto"
    seed: int = 0
    sensor: str | None = None  # NAME:CHANNEL[,CHANNEL]
    arrest_hours: float = 3.0
    method: str = "lineage"
    depth: int = 2  # the CRBMs or autoencoders of a box method
    published: bool = False  # take its paper's constants in place of ours
    constants: str | None = None  # NAME=VALUE,... in place of either

    @property
    def has_boxes(self) -> bool:
        """Whether the method follows boxes, and not the outlines of nuclei."""
        return self.method in RECIPES

    @property
    def recipe(self) -> Any:
        return recipe_for(self.method, self.published, self.constants)

    @property
    def reporters(self) -> Sensor | None:
        return None if self.sensor is None else Sensor.of(self.sensor)

    @property
    def tracked_channel(self) -> int:
        """It is 0 until one is named or chosen."""
        return self.channel or 0

    @property
    def has_marker(self) -> bool:
        """Whether the tracked channel is a constant marker, and not one of the sensor's."""
        return not (self.reporters and self.tracked_channel in self.reporters.channels.values())

    @property
    def tracked_channels(self) -> list[int]:
        """The marker's channel, or else those of the sensor."""
        if (sensor := self.reporters) and not self.has_marker:
            return list(sensor.channels.values())
        return [self.tracked_channel]

    def check_task(self, *, every_nucleus: bool, masks: bool) -> None:
        """Refuse what the method cannot do."""
        if self.has_boxes and (every_nucleus or masks):
            need = "links no masks" if masks else "needs a click or a box for each object"
            raise TrackerError(f"The {self.method} method {need}, unlike the lineage method.")

    def __post_init__(self) -> None:
        self._check_method()
        for name, kind in (("axes", str | None), ("offset", Real | None), ("arrest_hours", Real)):
            if not isinstance(value := getattr(self, name), kind):
                raise TrackerError(f"The setting {name!r} cannot be {value!r}.")
        for name in ("pixel_size", "interval", "arrest_hours"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise TrackerError(f"The {name.replace('_', ' ')} must be above 0, not {value}.")
        low, high = DIAMETER_RANGE
        if self.diameter is not None and not low <= self.diameter <= high:
            raise TrackerError(f"The diameter must be {low:g} to {high:g} px, not {self.diameter}.")
        if self.device not in DEVICES:
            raise TrackerError(f"The device is one of {', '.join(DEVICES)}, not {self.device!r}.")
        if isinstance(self.z, str) and self.z != "max":
            raise TrackerError(f"z is 'max' or the number of a plane, not {self.z!r}.")
        if self.channel is not None:
            object.__setattr__(self, "channel", whole_number(self.channel, "The channel"))
        object.__setattr__(self, "seed", whole_number(self.seed, "The seed"))
        if self.seed < 0:
            raise TrackerError(f"The seed must be 0 or more, not {self.seed}.")
        if sensor := self.reporters:
            object.__setattr__(self, "sensor", str(sensor))

    def _check_method(self) -> None:
        if self.method not in METHODS:
            raise TrackerError(f"The method is one of {', '.join(METHODS)}, not {self.method!r}.")
        if self.depth not in DEPTHS:
            raise TrackerError(f"The depth is 2 or 3, not {self.depth!r}.")
        object.__setattr__(self, "depth", int(self.depth))
        unused = {"lineage": FOR_BOXES, "particle": ("sensor",), "sparse": ("sensor", "model")}
        for name in unused[self.method]:
            if getattr(self, name) != getattr(Settings, name):
                raise TrackerError(f"The setting {name!r} is not for the {self.method} method.")
        if self.has_boxes:
            recipe_for(self.method, self.published, self.constants)
