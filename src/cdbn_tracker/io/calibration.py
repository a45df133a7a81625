"""Pixel size, frame interval and channel names from a file's metadata."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile

from cdbn_tracker.movie import Reading

MICRONS = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "micrometer", "\\u00b5m"), 1.0),
    **{"nm": 1e-3, "nanometer": 1e-3, "mm": 1e3, "millimeter": 1e3, "m": 1e6, "meter": 1e6},
    **{"cm": 1e4, "centimeter": 1e4, "inch": 25_400.0},
}
MINUTES = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1 / 60_000),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 1.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 60.0),
}
LARGEST_PIXEL = 20.0  # µm; anything coarser is a print resolution such as 72 or 300 dpi


class Calibration(NamedTuple):
    pixel_size: Reading
    interval: Reading
    channel_names: tuple[str, ...] = ()


def pixel_size(width: Any, unit: object, source: str, height: Any = None) -> Reading:
    size = _converted(width, unit, MICRONS, source)
    if not (size.value and size.value < LARGEST_PIXEL):
        return Reading()
    square = not height or math.isclose(float(height), float(width), rel_tol=0.02)
    return size if square else Reading(None, "unknown, since the pixels are not square")


def interval(value: Any, unit: object, source: str) -> Reading:
    return _converted(value, unit, MINUTES, source)


def read_calibration(tiff: tifffile.TiffFile, image: int = 0) -> Calibration:
    """`image` is which of an OME file's."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    if tiff.is_micromanager:  # if it is uncalibrated, its other metadata states 1 µm
        size = page.tags.valueof("MicroManagerMetadata", {}).get("PixelSizeUm")
        return Calibration(pixel_size(size, "µm", "Micro-Manager metadata"), Reading())
    if tiff.ome_metadata:
        return _from_ome(ElementTree.fromstring(tiff.ome_metadata), image)
    if tiff.is_metaseries:
        plane = (tiff.metaseries_metadata or {}).get("PlaneInfo", {})
        state, unit, width = (
            plane.get(f"spatial-calibration-{n}") for n in ("state", "units", "x")
        )
        return Calibration(pixel_size(state and width, unit, "MetaXpress metadata"), Reading())
    resolutions = (page.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    width, height = (pixels and per / pixels for pixels, per in resolutions)
    unit = imagej.get("unit") or getattr(page.resolutionunit, "name", None)
    source = "ImageJ metadata" if imagej else "TIFF resolution tag"
    return Calibration(
        pixel_size(width, unit, source, height),
        interval(imagej.get("finterval"), imagej.get("tunit", "s"), source),
    )


def _from_ome(ome: ElementTree.Element, image: int) -> Calibration:
    source, images = "OME metadata", ome.findall("{*}Image/{*}Pixels")
    if image >= len(images):
        return Calibration(Reading(), Reading())
    pixels = images[image]
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    height = pixels.get("PhysicalSizeY") if pixels.get("PhysicalSizeYUnit", "µm") == unit else None
    step = interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"), source)
    stamped = pixels.findall("{*}Plane[@DeltaT]")
    times = {int(plane.attrib["TheT"]): float(plane.attrib["DeltaT"]) for plane in stamped}
    if not step.value and len(times) > 1:
        typical = np.median(np.diff(list(times.values())) / np.diff(list(times)))
        step = interval(typical, stamped[0].get("DeltaTUnit", "s"), "OME time stamps")
    return Calibration(
        pixel_size(pixels.get("PhysicalSizeX"), unit, source, height),
        step,
        tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel")),
    )


def _converted(value: Any, unit: object, factors: Mapping[str, float], source: str) -> Reading:
    amount = float(value or 0) * factors.get(str(unit).lower(), 0)
    return Reading(float(f"{amount:.6g}"), source) if 0 < amount < np.inf else Reading()
