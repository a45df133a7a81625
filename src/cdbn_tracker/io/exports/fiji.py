"""The scale that Fiji gives a movie when it opens it, in which TrackMate draws its spots."""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.bioio_files import FORMATS
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.tiff import reading
from cdbn_tracker.io.tiff_metadata import resolution
from cdbn_tracker.settings import READING, Settings


class Scale(NamedTuple):
    """Of a pixel."""

    width: float = 1.0
    height: float = 1.0
    unit: str = "pixel"

    @classmethod
    def of(cls, microns: float | None) -> Scale:
        return cls(microns, microns, "micron") if microns else cls()


def scale_in_fiji(result: Result) -> Scale:
    """That of the movie's file, whatever size the user gave. Without a file, the result's."""
    path = Path(result.run["movie"]["path"] or "")
    with suppress(TrackerError):
        if path.is_file():
            if path.suffix.lower() not in FORMATS and (tagged := _tagged(path)):
                return tagged
            given = result.run["settings"]
            settings = Settings(**{name: given[name] for name in READING if name in given})
            return Scale.of(open_movie(path, settings).stack.pixel_size.value)
    return Scale.of(result.pixel_size)


def _tagged(path: Path) -> Scale | None:
    """What ImageJ makes of a TIFF file's tags. None for a file that it leaves to other readers."""
    with reading(path) as tiff:
        if tiff.is_ome or tiff.is_lsm:
            return None
        (width, height, unit), is_imagej = resolution(tiff), tiff.is_imagej
    if not width or (unit == "inch" and math.isclose(width, 1 / 72)):
        return Scale()
    if unit in ("centimeter", "cm") and width <= (1e-4 if is_imagej else 1e-3):
        width, height, unit = width * 1e4, height * 1e4, "micron"
    names = {"none": "pixel", "centimeter": "cm", "um": "micron", "\\u00B5m": "micron"}
    return Scale(float(f"{width:.6g}"), float(f"{height or width:.6g}"), names.get(unit, unit))
