"""Everything that a user can choose, and the only home of its defaults."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.sensors import Sensor

DEVICES = ("auto", "cpu", "cuda", "mps")
ADJUSTABLE = ("pixel_size", "interval", "sensor", "arrest_hours")  # once there are tracks
READING = ("axes", "position", "pattern", "z")  # they decide which pixels a movie has
DIAMETER_RANGE = (6.0, 400.0)  # pixels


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
        try:
            frame, y, x = map(float, values)  # type: ignore[call-overload]
        except (TypeError, ValueError):
            frame = y = x = math.nan
        if isinstance(values, str) or not (frame.is_integer() and math.isfinite(y + x)):
            raise TrackerError(f"A click is a whole frame number, then y and x; got {values!r}.")
        return cls(int(frame), y, x)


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

    channel: int = 0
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

    @property
    def reporters(self) -> Sensor | None:
        return None if self.sensor is None else Sensor.of(self.sensor)

    @property
    def has_marker(self) -> bool:
        """Whether the tracked channel is a constant marker, and not one of the sensor's."""
        return not (self.reporters and self.channel in self.reporters.channels.values())

    def __post_init__(self) -> None:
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
        object.__setattr__(self, "channel", whole_number(self.channel, "The channel"))
        if self.seed < 0:
            raise TrackerError(f"The seed must be 0 or more, not {self.seed}.")
        if sensor := self.reporters:
            object.__setattr__(self, "sensor", str(sensor))
