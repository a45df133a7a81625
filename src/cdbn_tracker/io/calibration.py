"""What a file's metadata says of its pixels and times, in µm and minutes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cdbn_tracker.movie import Reading

MICRONS = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "micrometer", "\\u00b5m"), 1.0),
    **{"nm": 1e-3, "nanometer": 1e-3, "mm": 1e3, "millimeter": 1e3, "m": 1e6, "meter": 1e6},
    **{"cm": 1e4, "centimeter": 1e4, "inch": 25_400.0},
}
MINUTES = {
    **dict.fromkeys(("µs", "μs", "us", "microsecond", "microseconds"), 1 / 60e6),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1 / 60_000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 1.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 60.0),
    **{"ns": 1 / 60e9, "nanosecond": 1 / 60e9, "d": 1440.0, "day": 1440.0},
}
LARGEST_PIXEL = 20.0  # µm; anything coarser is a print resolution such as 72 or 300 dpi


class Calibration(NamedTuple):
    pixel_size: Reading = Reading()
    interval: Reading = Reading()  # as it was planned
    channel_names: tuple[str, ...] = ()
    times: np.ndarray = np.zeros(0)  # of its frames, in minutes on any clock, or NaN
    maker: str = ""  # whose format has these times


def pixel_size(width: Any, unit: object, source: str, height: Any = None) -> Reading:
    size = _converted(width, unit, MICRONS, source)
    if not (size.value and size.value < LARGEST_PIXEL):
        return Reading()
    square = not height or math.isclose(float(height), float(width), rel_tol=0.02)
    return size if square else Reading(None, "unknown, since the pixels are not square")


def interval(value: Any, unit: object, source: str) -> Reading:
    return _converted(value, unit, MINUTES, source)


def _converted(value: Any, unit: object, factors: Mapping[str, float], source: str) -> Reading:
    amount = float(value or 0) * factors.get(str(unit).lower(), 0)
    return Reading(float(f"{amount:.6g}"), source) if 0 < amount < np.inf else Reading()
